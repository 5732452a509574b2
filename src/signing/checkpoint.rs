//! A log's size and root as a C2SP checkpoint, in a C2SP signed note.

use base64::prelude::*;

use super::{PublicKey, SecretKey, sha256};
use crate::model::{Problem, Result};

const ED25519: u8 = 1;

#[derive(Clone, Debug, PartialEq)]
pub struct Checkpoint {
    pub origin: String,
    pub size: u64,
    pub root: [u8; 32],
}

impl Checkpoint {
    /// `name` holds no space and no `+`.
    pub fn sign(&self, name: &str, key: &SecretKey) -> String {
        let text = format!("{}\n{}\n{}\n", self.origin, self.size, BASE64_STANDARD.encode(self.root));
        let signature = [&key_id(name, &key.public())[..], &key.sign(text.as_bytes())].concat();
        format!("{text}\n— {name} {}\n", BASE64_STANDARD.encode(signature))
    }

    /// Reads a note that this key signed. Other keys' signatures, such as witnesses', are passed over.
    pub fn open(note: &str, verifier_key: &str) -> Result<Self> {
        let (name, key) = read_verifier_key(verifier_key)
            .ok_or_else(|| Problem::malformed("This is not a verifier key. Give the line that /log/key serves."))?;
        let malformed = || Problem::malformed("This is not a signed checkpoint.");
        let (text, signatures) = note.split_at(note.rfind("\n\n").ok_or_else(malformed)? + 1);
        let id = key_id(name, &key);
        let is_signed = signatures
            .lines()
            .filter_map(|line| line.strip_prefix("— ")?.strip_prefix(name)?.strip_prefix(' '))
            .filter_map(|encoded| BASE64_STANDARD.decode(encoded).ok())
            .any(|bytes| bytes.strip_prefix(&id).is_some_and(|signature| key.verify(text.as_bytes(), signature)));
        if !is_signed {
            return Err(Problem::malformed(format!("The checkpoint is not signed by the key of {name}.")));
        }
        Self::read(text).ok_or_else(malformed)
    }

    fn read(text: &str) -> Option<Self> {
        let mut lines = text.split('\n');
        let (origin, digits, root) = (lines.next()?, lines.next()?, lines.next()?);
        let size = digits.parse().ok().filter(|size: &u64| size.to_string() == digits)?;
        let root = BASE64_STANDARD.decode(root).ok()?.try_into().ok()?;
        (!origin.is_empty()).then(|| Self { origin: origin.into(), size, root })
    }
}

/// The key as Go's `sumdb/note` and witnesses read it.
pub fn verifier_key(name: &str, key: &PublicKey) -> String {
    format!("{name}+{}+{}", hex::encode(key_id(name, key)), BASE64_STANDARD.encode(typed(key)))
}

fn read_verifier_key(text: &str) -> Option<(&str, PublicKey)> {
    let text = text.trim();
    let (name, rest) = text.split_once('+')?;
    let bytes = BASE64_STANDARD.decode(rest.split_once('+')?.1).ok()?;
    let key = PublicKey::from_bytes(bytes.get(1..)?.try_into().ok()?).ok()?;
    (verifier_key(name, &key) == text).then_some((name, key))
}

fn typed(key: &PublicKey) -> Vec<u8> {
    [&[ED25519][..], &key.bytes()].concat()
}

fn key_id(name: &str, key: &PublicKey) -> [u8; 4] {
    let [a, b, c, d, ..] = sha256(&[name.as_bytes(), b"\n", &typed(key)].concat());
    [a, b, c, d]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_verifier_key_of_the_go_checksum_database_reads() {
        assert!(read_verifier_key("sum.golang.org+033de0ae+Ac4zctda0e5eza+HJyk9SxEdh+s3Ux18htTTAD8OuAn8").is_some());
    }

    #[test]
    fn a_checkpoint_opens_only_unchanged_and_with_its_key() {
        let key = SecretKey::generate();
        let verifier = verifier_key("board.example", &key.public());
        let checkpoint = Checkpoint { origin: "board.example/log".into(), size: 7, root: [3; 32] };
        let note = checkpoint.sign("board.example", &key);
        assert_eq!(Checkpoint::open(&format!("{note}— witness.example AAAAAAAA\n"), &verifier).unwrap(), checkpoint);
        assert!(Checkpoint::open(&note.replace("\n7\n", "\n8\n"), &verifier).is_err());
        assert!(Checkpoint::open(&note, &verifier_key("board.example", &SecretKey::generate().public())).is_err());
    }
}
