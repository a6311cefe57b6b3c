import { chmodSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Postgres, unprivileged } from './postgres.ts';
import { freePort, launch, scratchFolder } from './process.ts';
import { program } from './requirements.ts';

/** In transaction mode, with so few server connections that clients must share them. Declare the program `pgbouncer`. */
export async function startPgBouncer(postgres: Postgres): Promise<{ url: string; close(): Promise<void> }> {
  const folder = scratchFolder('pgbouncer');
  const port = await freePort();
  const config = join(folder, 'pgbouncer.ini');
  chmodSync(folder, 0o755);
  writeFileSync(
    config,
    `[databases]
postgres = host=127.0.0.1 port=${postgres.port} user=podpath
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 3
`,
  );
  const server = launch(unprivileged([program('pgbouncer'), config]));
  await server.waitForOutput(/process up/);
  return {
    url: `postgres://podpath@127.0.0.1:${port}/postgres`,
    async close() {
      await server.stop('SIGKILL');
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
