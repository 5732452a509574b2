//! Forms.

pub fn routes() -> Vec<super::Route> {
    Vec::new()
}
