//! Randomness and the hashes that stored formats depend on.

use base64::prelude::*;
use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha256};

use crate::model::Payload;

pub fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the operating system gives random bytes");
    bytes
}

pub fn sha256(bytes: &[u8]) -> [u8; 32] {
    Sha256::digest(bytes).into()
}

/// HMAC-SHA-256 of the parts, each after its length, so that no two lists of parts hash alike.
pub fn keyed_hash(key: &[u8], parts: &[&[u8]]) -> [u8; 32] {
    let mut mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
    for part in parts {
        mac.update(&(part.len() as u64).to_be_bytes());
        mac.update(part);
    }
    mac.finalize().into_bytes().into()
}

/// Hex SHA-256 of: salt, SHA-256(body), SHA-256(signature base), SHA-256(signature), all as raw bytes.
pub fn payload_hash(payload: &Payload) -> String {
    // Text that does not decode hashes as it stands, so that it cannot pass for an absent part.
    let salt = hex::decode(&payload.salt).unwrap_or_else(|_| payload.salt.as_bytes().to_vec());
    let signature = payload.signature.as_deref().unwrap_or_default();
    let signature = BASE64_STANDARD.decode(signature).unwrap_or_else(|_| signature.as_bytes().to_vec());
    let mut hash = Sha256::new_with_prefix(salt);
    hash.update(sha256(payload.body.as_bytes()));
    hash.update(sha256(payload.signature_base.as_deref().unwrap_or_default().as_bytes()));
    hash.update(sha256(&signature));
    hex::encode(hash.finalize())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn moving_a_byte_between_parts_changes_a_keyed_hash() {
        assert_ne!(keyed_hash(b"key", &[b"ab", b"c"]), keyed_hash(b"key", &[b"a", b"bc"]));
    }

    #[test]
    fn the_payload_hash_is_what_sha256sum_gives() {
        let script = r"raw() { openssl dgst -sha256 -binary; }
            { printf 'AB'; printf '{}' | raw; printf base | raw; printf sig | raw; } | sha256sum";
        let output = std::process::Command::new("sh").args(["-c", script]).output().unwrap();
        let payload = Payload {
            salt: "4142".into(),
            body: "{}".into(),
            signature_base: Some("base".into()),
            signature: Some(BASE64_STANDARD.encode("sig")),
        };
        assert_eq!(payload_hash(&payload).as_bytes(), &output.stdout[..64]);
    }
}
