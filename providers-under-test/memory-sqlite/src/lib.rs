//! Memory in the SQLite database `memory.db`.

use clausal_kit::service::{Config, Methods, Result, Service, Value, json};
use rusqlite::{Connection, Params, params};
use serde::{Deserialize, Serialize};

const DEFAULT_LIMIT: u32 = 50;

/// `words` is the content in lower case with single spaces, as SQLite folds the case of ASCII alone.
const SCHEMA: &str = "
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS entries (
        position   INTEGER PRIMARY KEY,
        id         TEXT NOT NULL UNIQUE DEFAULT (lower(hex(randomblob(16)))),
        created_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
        scope      TEXT NOT NULL,
        words      TEXT NOT NULL,
        agent_id   TEXT,
        user_id    TEXT,
        entry      TEXT NOT NULL
    );
    CREATE INDEX IF NOT EXISTS entries_by_words ON entries (scope, words);";

const SEARCH: &str = "
    (?1 = '*' OR scope = ?1)
    AND (?2 IS NULL OR agent_id = ?2)
    AND (?3 IS NULL OR user_id IS NULL OR user_id = ?3)
    AND (?4 = '[]' OR EXISTS (SELECT 1 FROM json_each(?4) WHERE instr(words, value)))
    AND NOT EXISTS (SELECT value FROM json_each(?5) EXCEPT SELECT value FROM json_each(entry, '$.tags'))
    ORDER BY position DESC LIMIT ?6";

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    scope: String,
    content: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    tags: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    taint: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    agent_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    user_id: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Query {
    scope: String,
    query: Option<String>,
    limit: Option<u32>,
    tags: Option<Vec<String>>,
    agent_id: Option<String>,
    user_id: Option<String>,
}

pub struct Sqlite {
    database: Connection,
}

impl Service for Sqlite {
    fn create(config: &Config) -> Result<Self> {
        let dir = config.dir()?;
        std::fs::create_dir_all(&dir)?;
        let database = Connection::open(dir.join("memory.db"))?;
        database.execute_batch(SCHEMA)?;
        Ok(Self { database })
    }

    fn methods() -> Methods<Self> {
        Methods::<Self>::new()
            .with("write", |memory, args| memory.write(&args.at(0)?))
            .with("read", |memory, args| Ok(memory.select("id = ?1", [args.at::<&str>(0)?])?.pop()))
            .with("delete", |memory, args| memory.delete(args.at(0)?))
            .with("query", |memory, args| memory.query(args.at(0)?))
            .with("list", |memory, args| {
                memory.query(Query { scope: args.at(0)?, limit: args.at(1)?, user_id: args.at(2)?, ..Query::default() })
            })
    }
}

impl Sqlite {
    /// The same words in the same scope, from the same agent and user, keep their first id.
    fn write(&self, entry: &Entry) -> Result<String> {
        let same = "FROM entries WHERE scope = ?1 AND words = ?2 AND agent_id IS ?3 AND user_id IS ?4";
        let Entry { scope, agent_id, user_id, .. } = entry;
        let words = words(&entry.content).join(" ");
        self.database.execute(
            &format!(
                "INSERT INTO entries (scope, words, agent_id, user_id, entry)
                 SELECT ?1, ?2, ?3, ?4, ?5 WHERE NOT EXISTS (SELECT 1 {same})"
            ),
            params![scope, words, agent_id, user_id, serde_json::to_string(entry)?],
        )?;
        let identity = params![scope, words, agent_id, user_id];
        Ok(self.database.query_row(&format!("SELECT id {same}"), identity, |row| row.get(0))?)
    }

    fn delete(&self, id: &str) -> Result<()> {
        Ok(self.database.execute("DELETE FROM entries WHERE id = ?1", [id]).map(drop)?)
    }

    /// The newest come first.
    fn query(&self, query: Query) -> Result<Vec<Value>> {
        let words = json!(words(&query.query.unwrap_or_default())).to_string();
        let tags = json!(query.tags.unwrap_or_default()).to_string();
        let limit = query.limit.unwrap_or(DEFAULT_LIMIT);
        self.select(SEARCH, params![query.scope, query.agent_id, query.user_id, words, tags, limit])
    }

    fn select(&self, condition: &'static str, values: impl Params) -> Result<Vec<Value>> {
        let sql =
            format!("SELECT json_set(entry, '$.id', id, '$.createdAt', created_at) FROM entries WHERE {condition}");
        let mut statement = self.database.prepare(&sql)?;
        let entries = statement.query_map(values, |row| row.get::<_, String>(0))?;
        entries.map(|entry| Ok(serde_json::from_str(&entry?)?)).collect()
    }
}

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(str::to_lowercase).collect()
}
