// A statement without a name costs two round trips, and Postgres parses and plans it each time. Drizzle names only the
// queries that are prepared ahead, and those cannot run inside a transaction. So this file names them all, unless a
// pooler is in between: there the next statement may run in another session, which has never heard the name.
import type postgres from 'postgres';

/** Longer ones insert many rows, and seldom come twice with the same number. */
const LONGEST_NAMED_STATEMENT = 3000;

/** A pooler makes up the process id that it gives a client at the start, so it differs from the one that Postgres has. */
async function isDirect(client: postgres.Sql): Promise<boolean> {
  const rows = await client.unsafe('select pg_backend_pid() as pid');
  return rows[0]?.pid === rows.state.pid;
}

function naming<Client extends postgres.ISql>(client: Client, mayName: () => boolean): Client {
  const { unsafe } = client;
  const named = (text: string, values: postgres.ParameterOrJSON<never>[]): unknown =>
    unsafe(text, values, { prepare: mayName() && text.length <= LONGEST_NAMED_STATEMENT });
  return Object.assign(client, { unsafe: named });
}

/** Changes the client in place. Its statements go without names until the server has been found to be Postgres itself. */
export function withNamedStatements(client: postgres.Sql): postgres.Sql {
  let server: 'unknown' | 'being asked' | 'direct' | 'pooler' = 'unknown';
  function mayName(): boolean {
    if (server === 'unknown') {
      server = 'being asked';
      isDirect(client).then(
        (direct) => (server = direct ? 'direct' : 'pooler'),
        () => (server = 'unknown'),
      );
    }
    return server === 'direct';
  }
  const { begin } = client;
  const beginNaming = (work: (tx: postgres.TransactionSql) => unknown): unknown =>
    begin((tx) => work(naming(tx, mayName)));
  return Object.assign(naming(client, mayName), { begin: beginNaming });
}
