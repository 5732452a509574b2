//! Webhooks, which the board sends.

use serde_json::json;

use super::arguments::{Common, Paging, plain_id};
use super::output::{note, or_dash, say, table};
use crate::client::API;
use crate::model::{Filter, NewWebhook, Scope, WebhookFormat, WebhookView};

/// Add, list and remove webhooks
#[derive(clap::Args)]
pub struct Webhook {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Send one scope's posts to an address, and print the secret that signs them
    Add {
        /// Where to send them
        address: String,
        /// Whose posts to send. Whoever holds the address reads them
        #[arg(long, value_name = "NAME", default_value = "public")]
        scope: Scope,
        /// standard (Standard Webhooks), or slack (a message for Slack and its like)
        #[arg(long, default_value = "standard")]
        format: WebhookFormat,
    },
    /// List the webhooks of your scopes
    List,
    /// Stop a webhook
    Remove {
        /// From `drillboard webhook list`
        #[arg(value_parser = plain_id, allow_hyphen_values = true)]
        id: String,
    },
}

impl Webhook {
    pub fn run(self) -> anyhow::Result<()> {
        let common = &self.common;
        match self.action {
            Action::Add { address, scope, format } => {
                let request = NewWebhook { url: address, scope, format: Some(format) };
                let hook: WebhookView = common.connection.writer()?.post(&format!("{API}/webhooks"), &request)?;
                common.show(&hook, |hook| {
                    say(or_dash(hook.secret.as_ref()));
                    note(format!("Added webhook {}. Its secret is shown only this once.", hook.id));
                });
                Ok(())
            }
            Action::List => common.list("webhooks", Filter::default(), &Paging::ALL, |hooks: &[WebhookView]| {
                table(["ID", "SCOPE", "FORMAT", "ADDRESS", "STATE"], hooks.iter().map(row), "There is no webhook.");
            }),
            Action::Remove { id } => common.act(&format!("webhooks/{id}/remove"), &json!({}), format!("Removed {id}")),
        }
    }
}

fn row(hook: &WebhookView) -> [String; 5] {
    let state = if hook.stopped { "stopped" } else { "active" };
    let state = hook.last_error.as_ref().map_or(state.into(), |error| format!("{state}, last error: {error}"));
    [hook.id.clone(), hook.scope.to_string(), hook.format.to_string(), hook.url.clone(), state]
}
