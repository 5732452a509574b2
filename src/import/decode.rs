//! A file's bytes as a stream of UTF-8, and as JSON in the dialect that Python writes.

use std::fmt::Display;
use std::io::{self, BufRead, BufReader, Read, Seek};

use encoding_rs::{Decoder, Encoding, UTF_8};
use serde::de::DeserializeOwned;
use serde_json::error::Category;

use crate::markdown::detect_encoding;
use crate::model::{Problem, Result};

const CHUNK_BYTES: u64 = 64 * 1024;

pub(super) fn unreadable(error: impl Display) -> Problem {
    Problem::malformed(format!("The file cannot be read: {error}."))
}

pub(super) fn truncated(what: &str) -> Problem {
    Problem::malformed(format!(
        "The file is truncated: {what}. The tool was stopped while it wrote, or the copy is short."
    ))
}

pub(super) struct Decoded<R> {
    source: R,
    /// None after the end of the source.
    decoder: Option<Decoder>,
    text: String,
    consumed: usize,
    damaged: bool,
}

impl<R: Read + Seek> Decoded<R> {
    pub fn from_start(mut source: R) -> Result<Self> {
        let mut start = Vec::new();
        source.rewind().and_then(|()| source.by_ref().take(200).read_to_end(&mut start)).map_err(unreadable)?;
        source.rewind().map_err(unreadable)?;
        let encoding = declared_in_xml(&start).unwrap_or_else(|| detect_encoding(&start).0);
        Ok(Self { source, decoder: Some(encoding.new_decoder()), text: String::new(), consumed: 0, damaged: false })
    }

    /// Whether any bytes so far were not valid in the file's encoding.
    pub fn is_damaged(&self) -> bool {
        self.damaged
    }
}

/// A declaration that reads as ASCII cannot be right about UTF-16, which .NET writes into UTF-8 files.
fn declared_in_xml(start: &[u8]) -> Option<&'static Encoding> {
    let start = String::from_utf8_lossy(start);
    let (_, after) = start.strip_prefix("<?xml")?.split("?>").next()?.split_once("encoding")?;
    let label = after.split(['"', '\'']).nth(1)?;
    let is_ascii = label.to_ascii_lowercase().ends_with("ascii");
    Encoding::for_label(label.as_bytes()).map(|encoding| if is_ascii { UTF_8 } else { encoding.output_encoding() })
}

impl<R: Read> BufRead for Decoded<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.consumed == self.text.len()
            && let Some(decoder) = &mut self.decoder
        {
            let mut bytes = Vec::with_capacity(CHUNK_BYTES as usize);
            let is_last = self.source.by_ref().take(CHUNK_BYTES).read_to_end(&mut bytes)? == 0;
            self.text.clear();
            self.text.reserve(decoder.max_utf8_buffer_length(bytes.len()).unwrap_or_default());
            self.consumed = 0;
            self.damaged |= decoder.decode_to_string(&bytes, &mut self.text, is_last).2;
            if is_last {
                self.decoder = None;
            }
        }
        Ok(&self.text.as_bytes()[self.consumed..])
    }

    fn consume(&mut self, bytes: usize) {
        self.consumed += bytes;
    }
}

impl<R: Read> Read for Decoded<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let length = self.fill_buf()?.read(into)?;
        self.consume(length);
        Ok(length)
    }
}

pub(super) fn from_json<T: DeserializeOwned>(text: impl BufRead) -> Result<T> {
    let strict = StrictJson { text, within: Within::Structure };
    serde_json::from_reader(BufReader::new(strict)).map_err(|error| match error.classify() {
        Category::Eof => truncated(&format!("its JSON stops on line {}", error.line())),
        Category::Io => unreadable(error),
        Category::Syntax => Problem::malformed(format!("This is not valid JSON: {error}.")),
        Category::Data => Problem::malformed(format!("This is not as its tool writes it: {error}.")),
    })
}

/// Python writes `NaN` and `Infinity`, which JSON lacks. They become null and a very large number.
struct StrictJson<R> {
    text: R,
    within: Within,
}

#[derive(Clone, Copy)]
enum Within {
    Structure,
    String,
    Escape,
    /// The letters of a constant that are still to come, and to be dropped.
    Constant(&'static [u8]),
}

impl<R: BufRead> Read for StrictJson<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let mut written = 0;
        while written == 0 {
            let text = self.text.fill_buf()?;
            let text = &text[..text.len().min(into.len() / "null".len())];
            for byte in text {
                let kept = std::slice::from_ref(byte);
                let (within, bytes): (_, &[u8]) = match (self.within, byte) {
                    (Within::Constant([next, rest @ ..]), _) if next == byte => (Within::Constant(rest), b""),
                    (Within::String, b'\\') => (Within::Escape, kept),
                    (Within::String, b'"') => (Within::Structure, kept),
                    (Within::String | Within::Escape, _) | (_, b'"') => (Within::String, kept),
                    (_, b'N') => (Within::Constant(b"aN"), b"null"),
                    (_, b'I') => (Within::Constant(b"nfinity"), b"9e99"),
                    _ => (Within::Structure, kept),
                };
                self.within = within;
                into[written..written + bytes.len()].copy_from_slice(bytes);
                written += bytes.len();
            }
            match text.len() {
                0 => break,
                length => self.text.consume(length),
            }
        }
        Ok(written)
    }
}
