// The API key that this browser is signed in with.
import { useSyncExternalStore } from 'react';

const ITEM = 'podpath.key';

export function storedKey(): string | null {
  return sessionStorage.getItem(ITEM) ?? localStorage.getItem(ITEM);
}

/** The browser raises this event only in the other tabs. */
function announce(): void {
  dispatchEvent(new Event('storage'));
}

export function storeKey(key: string, lasting: boolean): void {
  (lasting ? localStorage : sessionStorage).setItem(ITEM, key);
  announce();
}

export function forgetKey(): void {
  sessionStorage.removeItem(ITEM);
  localStorage.removeItem(ITEM);
  announce();
}

export function onKeyChange(listener: () => void): () => void {
  addEventListener('storage', listener);
  return () => removeEventListener('storage', listener);
}

export function useKey(): string | null {
  return useSyncExternalStore(onKeyChange, storedKey);
}
