// The API key that this browser is signed in with. For a person, it is only a note that the browser has a session's cookie.
import { useSyncExternalStore } from 'react';

const ITEM = 'podpath.key';
const REASON_ITEM = 'podpath.signed-out';

const SESSION_NOTE = 'session ';

export function storedKey(): string | null {
  return sessionStorage.getItem(ITEM) ?? localStorage.getItem(ITEM);
}

/** The browser raises this event only in the other tabs. */
function announce(): void {
  dispatchEvent(new Event('storage'));
}

export function storeKey(key: string, lasting: boolean): void {
  sessionStorage.removeItem(REASON_ITEM);
  (lasting ? localStorage : sessionStorage).setItem(ITEM, key);
  announce();
}

export function storeSession(id: string): void {
  storeKey(SESSION_NOTE + id, true);
}

export function isSession(key: string | null): boolean {
  return key?.startsWith(SESSION_NOTE) === true;
}

export function forgetKey(): void {
  sessionStorage.removeItem(ITEM);
  localStorage.removeItem(ITEM);
  announce();
}

/** Signs out because the service no longer takes the key. */
export function loseKey(reason: string): void {
  sessionStorage.setItem(REASON_ITEM, reason);
  forgetKey();
}

export function whySignedOut(): string | null {
  return sessionStorage.getItem(REASON_ITEM);
}

export function onKeyChange(listener: () => void): () => void {
  addEventListener('storage', listener);
  return () => removeEventListener('storage', listener);
}

export function useKey(): string | null {
  return useSyncExternalStore(onKeyChange, storedKey);
}
