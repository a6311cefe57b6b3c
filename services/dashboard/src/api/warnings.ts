// What the service accepted with a warning, such as a rule id that it does not know.
import { useSyncExternalStore } from 'react';

let shown: string[] = [];
const listeners = new Set<() => void>();

export function showWarnings(warnings: string[]): void {
  if (warnings.join() === shown.join()) return;
  shown = warnings;
  for (const listener of listeners) listener();
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function useWarnings(): string[] {
  return useSyncExternalStore(subscribe, () => shown);
}
