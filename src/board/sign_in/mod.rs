//! Sign-ins.

#[derive(Clone, serde::Deserialize)]
pub struct OidcSettings {}
