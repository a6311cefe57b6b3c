import type { FactRef, Manifest } from '@podpath/snapshot/wire';

/** A busy node's manifest is some 30 kB of hashes. Other work gets its turn between batches of this many. */
export const SOURCES_PER_BATCH = 100;

/** What a change does to each fact that it touches. Null removes the fact. */
export type FactChanges = Map<string, FactRef | null>;

/** One source's facts at some moment, by reference. */
export interface SourceManifest {
  manifest: Manifest;
  /** When each fact last changed. */
  since: Record<string, number>;
}

export function emptyManifest(): SourceManifest {
  return { manifest: {}, since: {} };
}

/** A fact may be called `constructor`, so a manifest is never simply indexed. */
export function refIn(manifest: Manifest, fact: string): FactRef | null {
  return (Object.hasOwn(manifest, fact) && manifest[fact]) || null;
}

function isSameRef(a: FactRef | null, b: FactRef | null): boolean {
  return JSON.stringify(a) === JSON.stringify(b);
}

export function diffManifests(from: Manifest, to: Manifest): FactChanges {
  const facts = [...new Set([...Object.keys(from), ...Object.keys(to)])];
  const changed = facts.filter((fact) => !isSameRef(refIn(from, fact), refIn(to, fact)));
  return new Map(changed.map((fact) => [fact, refIn(to, fact)]));
}

/** A fact's `since` moves only if its content does: grace periods count from it. */
export function applyChanges(before: SourceManifest, changes: FactChanges, at: number): SourceManifest {
  const manifest = { ...before.manifest };
  const since = { ...before.since };
  for (const [fact, ref] of changes) {
    if (ref === null) {
      delete manifest[fact];
      delete since[fact];
    } else if (!isSameRef(ref, refIn(manifest, fact))) {
      manifest[fact] = ref;
      since[fact] = at;
    }
  }
  return { manifest, since };
}
