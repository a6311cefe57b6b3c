import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Target } from '../probing/target.ts';
import { familyOf } from '../support/addresses.ts';
import { log, messageOf } from '../support/log.ts';

/** Rotation visits every node of a large cluster in time. Paths that have not passed lately are forgotten first. */
const MAX_PATHS = 2048;

/** A pod's address changes when it is replaced, and the path stays the same. A host's addresses are different paths. */
function pathOf({ kind, to = '', address }: Target): string {
  return `${kind} ${to} ${kind === 'host' ? address : familyOf(address)}`;
}

/** The paths that have passed since this boot. It is kept on disk, so a new reporter does not start their grace again. */
export class PassRecord {
  readonly #file: string;
  readonly #bootId: string;
  readonly #paths: Set<string>;
  #unsaved = false;

  constructor(runDir: string, bootId: string) {
    this.#file = join(runDir, 'passed.json');
    this.#bootId = bootId;
    this.#paths = this.#load();
  }

  has(target: Target): boolean {
    return this.#paths.has(pathOf(target));
  }

  add(target: Target): void {
    const path = pathOf(target);
    if (!this.#paths.delete(path)) this.#unsaved = true;
    this.#paths.add(path);
    if (this.#paths.size > MAX_PATHS) this.#paths.delete(this.#paths.values().next().value ?? '');
  }

  save(): void {
    if (!this.#unsaved) return;
    this.#unsaved = false;
    try {
      writeFileSync(`${this.#file}.new`, JSON.stringify({ bootId: this.#bootId, paths: [...this.#paths] }));
      renameSync(`${this.#file}.new`, this.#file);
    } catch (error) {
      log.warn('cannot write to PODPATH_RUN_DIR', { reason: messageOf(error) });
    }
  }

  #load(): Set<string> {
    try {
      const saved = JSON.parse(readFileSync(this.#file, 'utf8'));
      return new Set(saved.bootId === this.#bootId ? saved.paths : []);
    } catch {
      return new Set();
    }
  }
}
