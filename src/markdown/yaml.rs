//! Front matter as a tree that keeps what was typed: `1.10` and `no` stay text, and every key has its line.

use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::model::{Problem, Result};

const MOST_NESTING: usize = 16;

#[derive(Clone, Debug)]
pub(super) enum Node {
    Blank,
    Text(String),
    List(Vec<Node>),
    Map(Vec<Entry>),
}

#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub key: String,
    pub line: usize,
    pub value: Node,
}

pub(super) fn refuse(line: usize, fix: impl Into<String>) -> Problem {
    Problem::invalid("front matter", fix).at_line(line)
}

pub(super) fn from_yaml(text: &str) -> Result<Node> {
    let mut open: Vec<(bool, Vec<(usize, Node)>)> = Vec::new();
    let mut root = Node::Blank;
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| {
            let fix =
                "Write `key: value`, indent with spaces, and quote a value that holds `: ` or starts with a sign.";
            refuse(error.marker().line(), format!("This is not valid YAML: {}. {fix}", error.info()))
        })?;
        let line = span.start.line();
        let node = match event {
            Event::Scalar { value, style: ScalarStyle::Plain { .. }, .. } if matches!(&*value, "" | "~" | "null") => {
                Node::Blank
            }
            Event::Scalar { value, .. } => Node::Text(value.into_owned()),
            Event::SequenceStart { .. } | Event::MappingStart { .. } if open.len() < MOST_NESTING => {
                open.push((matches!(event, Event::MappingStart { .. }), Vec::new()));
                continue;
            }
            Event::SequenceStart { .. } | Event::MappingStart { .. } => {
                return Err(refuse(line, "This nests too deep."));
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => match open.pop().unwrap_or_default() {
                (true, nodes) => Node::Map(entries(nodes)?),
                (false, nodes) => Node::List(nodes.into_iter().map(|(_, node)| node).collect()),
            },
            Event::Alias { .. } => return Err(refuse(line, "Write the value out in place of this `*` alias.")),
            _ => continue,
        };
        match (open.last_mut(), &root) {
            (Some((_, nodes)), _) => nodes.push((line, node)),
            (None, Node::Blank) => root = node,
            (None, _) => {
                return Err(refuse(line, "A second YAML document starts here. Put `---` on a line of its own."));
            }
        }
    }
    Ok(root)
}

fn entries(nodes: Vec<(usize, Node)>) -> Result<Vec<Entry>> {
    let mut nodes = nodes.into_iter();
    let pairs = std::iter::from_fn(|| nodes.next().zip(nodes.next()));
    pairs
        .map(|((line, key), (_, value))| match key {
            Node::Text(key) => Ok(Entry { key, line, value }),
            _ => Err(refuse(line, "A key has to be a word. Quote a value that starts with `{` or `[`.")),
        })
        .collect()
}

/// Hugo's front matter, between `+++` lines.
pub(super) fn from_toml(text: &str) -> Result<Node> {
    let table = DeTable::parse(text).map_err(|error| {
        let line = line_at(text, error.span().map_or(0, |span| span.start));
        refuse(line, format!("This is not valid TOML: {}.", error.message()))
    })?;
    Ok(toml_table(table.get_ref(), text))
}

fn toml_table(table: &DeTable, text: &str) -> Node {
    let entries = table.iter().map(|(key, value)| Entry {
        key: key.get_ref().to_string(),
        line: line_at(text, key.span().start),
        value: toml_node(value, text),
    });
    Node::Map(entries.collect())
}

fn toml_node(value: &Spanned<DeValue>, text: &str) -> Node {
    match value.get_ref() {
        DeValue::String(string) => Node::Text(string.to_string()),
        DeValue::Array(items) => Node::List(items.iter().map(|item| toml_node(item, text)).collect()),
        DeValue::Table(table) => toml_table(table, text),
        _ => Node::Text(text[value.span()].into()),
    }
}

fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1
}
