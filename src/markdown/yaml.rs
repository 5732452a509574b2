//! Front matter as a tree that keeps what was typed: `1.10` and `no` stay text, and every key has its line.

use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle};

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
    let table: toml::Table = text.parse().map_err(|error: toml::de::Error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        refuse(before.matches('\n').count() + 1, format!("This is not valid TOML: {}.", error.message()))
    })?;
    Ok(toml_node(toml::Value::Table(table), text))
}

fn toml_node(value: toml::Value, text: &str) -> Node {
    let line_of = |key: &str| text.lines().position(|line| line.trim_start().starts_with(key)).unwrap_or(0) + 1;
    match value {
        toml::Value::String(text) => Node::Text(text),
        toml::Value::Array(items) => Node::List(items.into_iter().map(|item| toml_node(item, text)).collect()),
        toml::Value::Table(table) => Node::Map(
            table
                .into_iter()
                .map(|(key, value)| Entry { line: line_of(&key), key, value: toml_node(value, text) })
                .collect(),
        ),
        other => Node::Text(other.to_string()),
    }
}
