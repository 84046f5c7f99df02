//! `postgres://`: Pulumi's table of keys and blobs.

use std::str::FromStr;
use std::time::Duration;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use cairn_state::{Blob, Bucket, BucketError, BucketResult, Expect, Listed};
use sqlx::postgres::{PgArguments, PgConnectOptions, PgPoolOptions, PgRow, PgSslMode};
use sqlx::query::Query;
use sqlx::{AssertSqlSafe, Connection, PgConnection, PgPool, Postgres, Row};

use crate::address::{Address, describe};
use crate::{Result, block_on};

const OPTIONS: [&str; 13] = [
    "application_name",
    "connect_timeout",
    "dbname",
    "host",
    "options",
    "password",
    "port",
    "sslcert",
    "sslkey",
    "sslmode",
    "sslrootcert",
    "table",
    "user",
];
const CONNECTIONS: u32 = 4;

/// A download's size is not known beforehand.
const DOWNLOAD_STALLS: u32 = 10;

const NO_SUCH_TABLE: &str = "42P01";
const MODIFIED: &str = "(extract(epoch from updated_at) * 1000)::int8";

type Statement = Query<'static, Postgres, PgArguments>;

pub(crate) struct Table {
    pool: PgPool,
    name: String,
    root: String,
    stall: Duration,
}

fn classify(error: sqlx::Error) -> BucketError {
    let code = error.as_database_error().and_then(|error| error.code()).unwrap_or_default();
    // Connections, transactions that were rolled back, resources, and shutdowns.
    let may_pass = ["08", "40", "53", "57"].iter().any(|class| code.starts_with(class));
    match error {
        sqlx::Error::Database(_) | sqlx::Error::Tls(_) | sqlx::Error::Configuration(_)
            if !may_pass =>
        {
            BucketError::Refused(format!(
                "PostgreSQL refused a request: {}\nhelp: check the URL, its `sslmode`, and what the user may do",
                describe(&error)
            ))
        }
        _ => BucketError::Unavailable(describe(&error)),
    }
}

fn is_missing(error: &sqlx::Error) -> bool {
    error
        .as_database_error()
        .and_then(|error| error.code())
        .is_some_and(|code| code == NO_SUCH_TABLE)
}

fn bytes_of(row: &PgRow) -> BucketResult<Vec<u8>> {
    let bytes = row.try_get::<String, _>(0).ok().and_then(|text| BASE64.decode(text).ok());
    bytes.ok_or_else(|| {
        BucketError::Refused(
            "a row of the table holds no blob\nhelp: check the `table` in the URL".into(),
        )
    })
}

fn time_of(row: &PgRow) -> jiff::Timestamp {
    jiff::Timestamp::from_millisecond(row.try_get(2).unwrap_or_default()).unwrap_or_default()
}

impl Table {
    pub(crate) fn open(address: &Address<'_>, stall: Duration) -> Result<Self> {
        address.allow(&OPTIONS)?;
        let name = address.option("table").unwrap_or("pulumi_state");
        // It goes into statements unquoted, as in Pulumi's.
        if !name.chars().all(|c| c.is_ascii_alphanumeric() || "_.".contains(c)) {
            return Err(
                address.error("its table's name has other characters than letters, digits and `_`")
            );
        }
        let unparsed = |_| {
            address
                .error("it cannot be parsed")
                .help("check its options, and escape the password's special characters as %XX")
        };
        let mut options = PgConnectOptions::from_str(address.url).map_err(unparsed)?;
        if address.option("sslmode").or(address.variable("PGSSLMODE")).is_none() {
            options = options.ssl_mode(PgSslMode::Require);
        }
        let pool = PgPoolOptions::new()
            .max_connections(CONNECTIONS)
            .acquire_timeout(stall)
            .connect_lazy_with(options);
        Ok(Self { pool, name: name.into(), root: address.root(), stall })
    }

    fn statement(&self, text: &str) -> Statement {
        // Without a name it also passes through a pooler.
        sqlx::query(AssertSqlSafe(text.replace("TABLE_NAME", &self.name))).persistent(false)
    }

    fn keyed(&self, text: &str, key: &str) -> Statement {
        self.statement(text).bind(format!("{}/{key}", self.root))
    }

    /// Nothing if there is no table yet.
    fn run(&self, statement: Statement, limit: Duration) -> BucketResult<Option<Vec<PgRow>>> {
        let work = async {
            // The pool would go on trying for a server that is not there, and then hide the cause.
            if self.pool.size() == 0 {
                PgConnection::connect_with(&self.pool.connect_options()).await?.close().await?;
            }
            statement.fetch_all(&self.pool).await
        };
        match block_on(async { tokio::time::timeout(limit, work).await }) {
            Err(_) => Err(BucketError::Unavailable("a statement timed out".into())),
            Ok(Err(error)) if is_missing(&error) => Ok(None),
            Ok(rows) => rows.map(Some).map_err(classify),
        }
    }

    fn rows(&self, statement: Statement) -> BucketResult<Vec<PgRow>> {
        Ok(self.run(statement, self.stall)?.unwrap_or_default())
    }

    fn create(&self) -> BucketResult<()> {
        let index = format!(
            "create index if not exists {}_key_prefix_idx on TABLE_NAME (key text_pattern_ops)",
            self.name.replace('.', "_")
        );
        let table = "create table if not exists TABLE_NAME (key text primary key, data json not null, updated_at timestamptz not null default now())";
        [table, &index].iter().try_for_each(|text| self.rows(self.statement(text)).map(drop))
    }
}

impl Bucket for Table {
    fn get(&self, key: &str) -> BucketResult<Option<Blob>> {
        let statement = self.keyed(
            &format!("select data->>'data', xmin::text, {MODIFIED} from TABLE_NAME where key = $1"),
            key,
        );
        let blob = |row: PgRow| {
            Ok(Blob {
                bytes: bytes_of(&row)?,
                version: row.try_get(1).map_err(classify)?,
                modified: time_of(&row),
            })
        };
        self.run(statement, self.stall * DOWNLOAD_STALLS)?
            .unwrap_or_default()
            .pop()
            .map(blob)
            .transpose()
    }

    fn exists(&self, key: &str) -> BucketResult<bool> {
        Ok(!self.rows(self.keyed("select from TABLE_NAME where key = $1", key))?.is_empty())
    }

    fn peek(&self, key: &str, length: u64) -> BucketResult<Option<Vec<u8>>> {
        let statement = self
            .keyed("select left(data->>'data', $2::int4) from TABLE_NAME where key = $1", key)
            .bind((length.div_ceil(3) * 4) as i64);
        let head = |row: &PgRow| {
            bytes_of(row).map(|bytes| bytes.into_iter().take(length as usize).collect())
        };
        self.rows(statement)?.first().map(head).transpose()
    }

    fn put(&self, key: &str, bytes: &[u8], expect: Expect<'_>) -> BucketResult<String> {
        const INSERT: &str =
            "insert into TABLE_NAME (key, data) values ($1, $2::json) on conflict (key) do";
        const SET: &str = "set data = $2::json, updated_at = now()";
        let write = || {
            let text = match expect {
                Expect::Anything => format!("{INSERT} update {SET}"),
                Expect::Nothing => format!("{INSERT} nothing"),
                Expect::Version(_) => {
                    format!("update TABLE_NAME {SET} where key = $1 and xmin::text = $3")
                }
            };
            let mut statement = self
                .keyed(&format!("{text} returning xmin::text"), key)
                .bind(format!(r#"{{"data":"{}"}}"#, BASE64.encode(bytes)));
            if let Expect::Version(version) = expect {
                statement = statement.bind(version.to_owned());
            }
            self.run(statement, self.stall + crate::time_to_upload(bytes))
        };
        let rows = match write()? {
            Some(rows) => rows,
            // Creating it fails if someone else is just doing so.
            None => {
                let created = self.create();
                write()?.map_or_else(|| created.map(|()| Vec::new()), Ok)?
            }
        };
        rows.first().ok_or(BucketError::Conflict)?.try_get(0).map_err(classify)
    }

    fn delete(&self, keys: &[String]) -> BucketResult<()> {
        let keys: Vec<_> = keys.iter().map(|key| format!("{}/{key}", self.root)).collect();
        self.rows(self.statement("delete from TABLE_NAME where key = any($1)").bind(keys)).map(drop)
    }

    fn list(&self, folder: &str) -> BucketResult<Vec<Listed>> {
        // `0` follows `/`, and these operators compare bytes, as the index does.
        let text = format!(
            "select key, (length(rtrim(data->>'data', '='))::int8 * 3 / 4), {MODIFIED} from TABLE_NAME where key ~>=~ ($1 || '/') and key ~<~ ($1 || '0')"
        );
        let listed = |row: &PgRow| {
            let (key, size): (String, i64) =
                (row.try_get(0).map_err(classify)?, row.try_get(1).unwrap_or_default());
            Ok(Listed {
                key: key[self.root.len() + 1..].into(),
                size: size.unsigned_abs(),
                modified: time_of(row),
            })
        };
        self.run(self.keyed(&text, folder), self.stall * DOWNLOAD_STALLS)?
            .unwrap_or_default()
            .iter()
            .map(listed)
            .collect()
    }
}
