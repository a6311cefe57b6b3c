// Bundles the workspaces into dist/. Splitting lets each command load only the code that it runs.
import {
  chmodSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { build } from 'esbuild';

const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));

const shared = {
  outdir: 'dist',
  bundle: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  external: Object.keys(dependencies),
  logLevel: 'warning',
};

// The dashboard has a build of its own, which may be running.
mkdirSync('dist', { recursive: true });
for (const name of readdirSync('dist')) {
  if (name !== 'dashboard') rmSync(`dist/${name}`, { recursive: true });
}

await build({
  ...shared,
  entryPoints: { podpath: 'services/cli/src/main.ts' },
  splitting: true,
});
chmodSync('dist/podpath.js', 0o755);

// The embedded database starts from a copy of this. Installing PGlite clears the cached one.
const emptyDatabase = 'node_modules/@electric-sql/pglite/.cache/empty-database.tar.gz';
if (!existsSync(emptyDatabase)) {
  const client = await (await import('@electric-sql/pglite')).PGlite.create();
  const dump = Buffer.from(await (await client.dumpDataDir('gzip')).arrayBuffer());
  await client.close();
  mkdirSync(dirname(emptyDatabase), { recursive: true });
  writeFileSync(`${emptyDatabase}.new`, dump);
  renameSync(`${emptyDatabase}.new`, emptyDatabase);
}
cpSync(emptyDatabase, 'dist/empty-database.tar.gz');

// The demo's captures go without their expected answers.
const demoFleet = JSON.parse(readFileSync('services/cli/src/demo/fleet.json', 'utf8'));
for (const { capture } of demoFleet.flatMap(({ history }) => history)) {
  const filter = (path) => !path.endsWith('expected.json');
  cpSync(`test/incidents/captures/${capture}`, `dist/demo/${capture}`, { recursive: true, filter });
}

/** Importing a built-in module runs all of its lazy getters, and that of `node:http` loads a whole fetch library. */
const requireBuiltins = {
  name: 'require-builtins',
  setup(bundler) {
    bundler.onResolve({ filter: /^node:/ }, ({ path }) => ({ path, namespace: 'builtin' }));
    bundler.onLoad({ filter: /./, namespace: 'builtin' }, ({ path }) => ({
      contents: `module.exports = process.getBuiltinModule('${path}');`,
    }));
  },
};

// What runs on every node is one small file of its own. Only its cluster reporter needs a package.
await build({
  ...shared,
  entryPoints: { reporter: 'services/reporter/src/main.ts' },
  plugins: [requireBuiltins],
  minifyWhitespace: true,
});
