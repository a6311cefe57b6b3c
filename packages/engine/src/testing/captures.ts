import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { readCapture, stateOfCapture } from '@podpath/snapshot/capture';
import type { ClusterState } from '@podpath/snapshot/wire';
import { NOW, Scenario } from './scenario.ts';

export const CAPTURES_FOLDER = fileURLToPath(new URL('../../../../test/incidents/captures', import.meta.url));

export const CAPTURE_NAMES = readdirSync(CAPTURES_FOLDER, { withFileTypes: true })
  .filter((entry) => entry.isDirectory())
  .map((entry) => entry.name);

const states = new Map<string, ClusterState>();

/** A fresh copy of one of the captures in `test/incidents/captures`. */
export function capture(name: string): Scenario {
  const state = states.get(name) ?? stateOfCapture(readCapture(join(CAPTURES_FOLDER, name)), NOW);
  states.set(name, state);
  return new Scenario(state);
}
