//! Webhooks, which the board sends.

use serde_json::{Value, json};

use super::arguments::{Common, Paging, plain_id};
use super::output::{note, say, table, text_of};
use crate::client::API;
use crate::model::{Filter, Scope};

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
        /// Standard Webhooks, or a message for Slack and its like
        #[arg(long, value_parser = ["standard", "slack"], default_value = "standard")]
        format: String,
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
                let request = json!({ "url": address, "scope": scope, "format": format });
                let hook: Value = common.connection.writer()?.post(&format!("{API}/webhooks"), &request)?;
                common.show(&hook, |hook| {
                    say(text_of(hook, "secret"));
                    note(format!("Added webhook {}. Its secret is shown only this once.", text_of(hook, "id")));
                });
                Ok(())
            }
            Action::List => common.list("webhooks", Filter::default(), &Paging::ALL, |hooks: &[Value]| {
                let row = |hook| ["id", "scope", "format", "url"].map(|field| text_of(hook, field));
                table(["ID", "SCOPE", "FORMAT", "ADDRESS"], hooks.iter().map(row), "There is no webhook.");
            }),
            Action::Remove { id } => common.act(&format!("webhooks/{id}/remove"), &json!({}), format!("Removed {id}")),
        }
    }
}
