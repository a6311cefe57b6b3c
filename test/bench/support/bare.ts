import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { scratchFolder } from '../../support/process.ts';
import type { Stage } from './stage.ts';

const ENTRIES = {
  server: `import { serve } from '@hono/node-server';
    serve({ fetch: app.fetch, hostname: '127.0.0.1', port: 0 }, ({ port }) => console.log('port', port));`,
  lambda: `import { handle } from 'hono/aws-lambda';
    export const handler = handle(app);`,
};

/** Makes the baseline's table, and bundles it as api.js in a new folder. */
export async function buildBare({ sql }: Stage, entry: keyof typeof ENTRIES): Promise<string> {
  await sql`create table hits (id bigserial primary key, path text)`;
  const folder = scratchFolder('bare');
  const contents = `import { app } from './bare-app.ts';\n${ENTRIES[entry]}`;
  const options = { bundle: true, minify: true, format: 'esm', platform: 'node' } as const;
  await build({ ...options, stdin: { contents, resolveDir: import.meta.dirname }, outfile: join(folder, 'api.js') });
  writeFileSync(join(folder, 'package.json'), '{ "type": "module" }');
  return folder;
}
