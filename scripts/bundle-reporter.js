// Writes the reporter image's /app: dist/reporter.js, and the one class that it takes from the Kubernetes client.
import { cpSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';

const FOLDER = 'build/reporter';
const CLIENT = '@kubernetes/client-node';

rmSync(FOLDER, { recursive: true, force: true });
cpSync('dist/reporter.js', join(FOLDER, 'reporter.js'));
writeFileSync(join(FOLDER, 'package.json'), '{ "type": "module" }\n');

// It stays a file of its own, so that the node reporter and the probe never load it.
const clientFolder = join(FOLDER, 'node_modules', CLIENT);
const { metafile } = await build({
  stdin: { contents: `export { KubeConfig } from '${CLIENT}/dist/config.js';`, resolveDir: '.' },
  outfile: join(clientFolder, 'index.js'),
  bundle: true,
  minifyWhitespace: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  // The CommonJS packages among the dependencies call `require`.
  banner: { js: "const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);" },
  metafile: true,
  logLevel: 'warning',
});
writeFileSync(join(clientFolder, 'package.json'), '{ "type": "module", "exports": "./index.js" }\n');

// Scanners find the bundled packages by their package.json. Each package's licence goes with it.
const bundled = Object.keys(metafile.inputs).flatMap(
  (path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? [],
);
for (const folder of new Set(bundled)) {
  for (const name of readdirSync(folder).filter((name) => /^(package\.json$|licen[cs]e|notice)/i.test(name))) {
    cpSync(join(folder, name), join(FOLDER, 'bundled', folder.slice(folder.indexOf('node_modules')), name), {
      recursive: true,
    });
  }
}
