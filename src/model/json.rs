//! Reading a JSON request so that every error names its field.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::error::Category;

use super::{Problem, Result};

pub fn from_json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes).trim_ascii();
    let bytes = if bytes.is_empty() { b"{}" } else { bytes };
    // Serde would also fill a struct from an array, by position.
    if !bytes.starts_with(b"{") {
        return Err(Problem::malformed("Send one JSON object, in UTF-8."));
    }
    serde_json::from_slice(bytes).map_err(|error| match error.classify() {
        Category::Data => name_the_field::<T>(bytes, &error),
        _ => Problem::malformed(format!("This is not valid JSON: {error}.")),
    })
}

pub fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("wire types have string keys and finite numbers")
}

fn name_the_field<T: DeserializeOwned>(bytes: &[u8], error: &serde_json::Error) -> Problem {
    let message = error.to_string();
    let message = message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause);
    let mut quoted = message.split('`').skip(1).step_by(2);
    let path = serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_slice(bytes))
        .err()
        .map(|error| error.path().to_string())
        .filter(|path| path != ".");
    let named = quoted.next().unwrap_or_default();
    let detail = if message.starts_with("unknown field") {
        match quoted.min_by_key(|known| strsim::damerau_levenshtein(known, named)) {
            Some(known) if strsim::damerau_levenshtein(known, named) <= 2 => {
                format!("There is no field `{named}`. Did you mean `{known}`?")
            }
            _ => format!("Remove the {message}."),
        }
    } else if message.starts_with("missing field") {
        format!("Add the {message}.")
    } else if message.starts_with("duplicate field") {
        format!("Give `{named}` once.")
    } else {
        format!("{message}.")
    };
    Problem::invalid(path.as_deref().unwrap_or(named), detail)
}
