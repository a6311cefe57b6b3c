// Writes the code of the Lambda functions: one folder that needs no node_modules.
import { cpSync, existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';

const DEFAULT_FOLDER = 'build/lambda';
const outdir = process.argv[2] ?? DEFAULT_FOLDER;

/** zod's translations are a sixth of what a cold start has to parse, and podpath speaks English. */
const onlyEnglish = {
  name: 'only-english',
  setup(bundler) {
    const contents = "export { default as en } from './en.js';";
    bundler.onLoad({ filter: /zod[\\/]v4[\\/]locales[\\/]index\.js$/ }, () => ({ contents }));
  },
};

if (outdir === DEFAULT_FOLDER) rmSync(outdir, { recursive: true, force: true });
await build({
  entryPoints: { api: 'services/api/src/lambda/index.ts', workers: 'workers/src/lambda.ts' },
  outdir,
  bundle: true,
  splitting: true,
  minifyWhitespace: true,
  minifySyntax: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  // The functions use neither the embedded database nor BullMQ's workers.
  external: ['@electric-sql/pglite', 'bullmq'],
  // The CommonJS packages among the dependencies call `require`.
  banner: { js: "const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);" },
  plugins: [onlyEnglish],
  logLevel: 'warning',
});
writeFileSync(join(outdir, 'package.json'), '{ "type": "module" }\n');
cpSync('migrations', join(outdir, 'migrations'), { recursive: true });
if (existsSync('dist/dashboard')) cpSync('dist/dashboard', join(outdir, 'dashboard'), { recursive: true });
