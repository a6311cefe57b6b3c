// Prints the command line's SBOM as SPDX, from the lock file.
// `npm sbom --omit dev` will not do: it also omits a dependency that a build tool shares, such as yaml.
import { execFileSync } from 'node:child_process';
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const { name, version, dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
const cwd = mkdtempSync(join(tmpdir(), 'podpath-sbom-'));
const npm = (...args) => execFileSync('npm', [...args, '--package-lock-only'], { cwd, stdio: ['ignore', 'pipe', 2] });

try {
  writeFileSync(join(cwd, 'package.json'), JSON.stringify({ name, version, dependencies }));
  cpSync('package-lock.json', join(cwd, 'package-lock.json'));
  npm('prune', '--offline', '--no-audit', '--ignore-scripts', '--loglevel=error');
  process.stdout.write(npm('sbom', '--sbom-format=spdx'));
} finally {
  rmSync(cwd, { recursive: true });
}
