// Folders that are slow to make, kept between runs under a hash of what went into them.
import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, rmSync, statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { TOOLS_DIR } from '../../../support/requirements.ts';
import { LAB_PATH } from '../../sandbox/namespace.ts';

export const CACHE = `${TOOLS_DIR}-cache`;

/** Far longer than a run, so that an entry is never removed while another run's nodes use it. */
const KEPT_UNUSED_MS = 3 * 60 * 60 * 1000;

export interface Recipe {
  /** Entries of one kind replace each other over time. */
  kind: string;
  /** Whatever the script reads, besides itself and `env`. */
  inputs?: string[];
  /** Shell lines that fill the folder `$out`. `$scratch` is a folder in memory. */
  script: string[];
  env?: Record<string, string>;
  /** Settings that do not change the result, such as the path of the checkout. */
  unhashedEnv?: Record<string, string>;
}

// An entry gets its name only when it is whole, so a run that was killed leaves nothing that another would use.
const MAKE_ONCE = `
exec 9> "$entry.lock"; flock 9
[ ! -d "$entry" ] || exit 0
export out=$entry.partial scratch=/run/build
rm -rf "$out"; mkdir "$out"
mount -n -t tmpfs tmpfs /run; mkdir $scratch
TMPDIR=$scratch bash --norc -o pipefail -ec "$1"
mv "$out" "$entry"
`;

/** The script's mounts and processes are its own, and end with this process. It keeps the network, for apt and npm. */
const CONTAINED = ['--pdeathsig=KILL', 'unshare', '--mount', '--pid', '--fork', '--kill-child', '--mount-proc'];

export function hashOf(parts: (string | Buffer)[]): string {
  const hash = createHash('sha256');
  for (const part of parts) hash.update(`${part.length}:`).update(part);
  return hash.digest('hex').slice(0, 16);
}

/** The whole entries of a kind, the most recently used first. */
export function entriesOf(kind: string): string[] {
  const names = existsSync(CACHE) ? readdirSync(CACHE) : [];
  const entries = names.filter((name) => new RegExp(`^${kind}-[0-9a-f]+$`).test(name)).map((name) => join(CACHE, name));
  return entries.sort((one, other) => statSync(other).mtimeMs - statSync(one).mtimeMs);
}

function removeUnused(kind: string): void {
  for (const name of readdirSync(CACHE).filter((candidate) => candidate.startsWith(`${kind}-`))) {
    const usedAt = statSync(join(CACHE, name), { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
    if (Date.now() - usedAt > KEPT_UNUSED_MS) rmSync(join(CACHE, name), { recursive: true, force: true });
  }
}

async function make(entry: string, { kind, script, env, unhashedEnv }: Recipe): Promise<void> {
  const maker = spawn(
    'setpriv',
    [...CONTAINED, 'bash', '--norc', '-ec', `exec 2>&1${MAKE_ONCE}`, kind, script.join('\n')],
    {
      env: { ...process.env, PATH: LAB_PATH, ...env, ...unhashedEnv, entry },
      stdio: ['ignore', 'pipe', 'inherit'],
    },
  );
  const [output, [code]] = await Promise.all([text(maker.stdout), once(maker, 'close')]);
  if (code !== 0) throw new Error(`Cannot make ${entry}:\n${output.slice(-4000)}`);
}

/** The folder that a recipe makes. Runs that ask at once wait for the first. */
export async function cached(recipe: Recipe): Promise<string> {
  const { kind, inputs = [], script, env = {} } = recipe;
  const entry = join(CACHE, `${kind}-${hashOf([...inputs, ...script, JSON.stringify(env)])}`);
  const isNew = !existsSync(entry);
  mkdirSync(CACHE, { recursive: true });
  if (isNew) await make(entry, recipe);
  utimesSync(entry, new Date(), new Date());
  if (isNew) removeUnused(kind);
  return entry;
}
