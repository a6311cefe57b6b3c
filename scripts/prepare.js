// npm runs this after every install and before packing, so a fresh clone and a git URL both end up built.
import { execSync } from 'node:child_process';
import { existsSync } from 'node:fs';

/** Output goes to stderr, because callers such as `npm pack --json` own stdout. */
function run(command) {
  execSync(command, { stdio: ['ignore', 2, 2], env: { ...process.env, TURBO_TELEMETRY_DISABLED: '1' } });
}

// `npx podpath` runs this too, and must not rebuild on every call.
const alreadyBuilt = process.env.npm_command === 'exec' && existsSync('dist/podpath.js');

if (!alreadyBuilt) {
  // A global install from git arrives without the build tools.
  if (!existsSync('node_modules/turbo')) run('npm ci --global=false --include=dev --ignore-scripts');
  run('npm run --silent build -- --output-logs=errors-only');
}
