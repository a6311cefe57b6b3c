// Prints the command line's SBOM as SPDX, from the lock file.
// `npm sbom --omit dev` will not do: it also omits a dependency that a build tool shares, such as yaml.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const { name, version, dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
const cwd = mkdtempSync(join(tmpdir(), 'podpath-sbom-'));
const npm = (...args) => execFileSync('npm', [...args, '--package-lock-only'], { cwd, stdio: ['ignore', 'pipe', 2] });

try {
  writeFileSync(join(cwd, 'package.json'), JSON.stringify({ name, version, dependencies }));
  // npm 11.13 does not prune the workspaces' entries, and then misses what they depend on.
  const lock = JSON.parse(readFileSync('package-lock.json', 'utf8'));
  const installed = Object.entries(lock.packages).filter(
    ([path, { link }]) => path.startsWith('node_modules/') && !link,
  );
  const packages = { '': { name, version, dependencies }, ...Object.fromEntries(installed) };
  writeFileSync(join(cwd, 'package-lock.json'), JSON.stringify({ ...lock, packages }));
  npm('prune', '--offline', '--no-audit', '--ignore-scripts', '--loglevel=error');
  process.stdout.write(npm('sbom', '--sbom-format=spdx'));
} finally {
  rmSync(cwd, { recursive: true });
}
