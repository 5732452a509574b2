//! Signing in to a browser, as the API shows it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Timestamp, Via};

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NewSignIn {
    /// The page to open: a path, or an address on this board.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

/// Signs in whoever opens it and confirms, once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SignInLink {
    pub url: String,
    pub expires_at: Timestamp,
}

/// A browser that is signed in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SignIn {
    pub id: String,
    pub via: Via,
    pub created_at: Timestamp,
    pub expires_at: Timestamp,
}
