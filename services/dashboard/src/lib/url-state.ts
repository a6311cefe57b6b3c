import { type RefObject, useEffect, useRef } from 'react';
import { useLocation, useNavigate, useNavigationType, useSearchParams } from 'react-router';

export type UrlChanges = Record<string, string | string[] | undefined>;

export interface UrlState {
  get(name: string): string | undefined;
  getAll(name: string): string[];
  /** The value, if it is one of these, and else the first of them. */
  oneOf<Choice extends string>(name: string, choices: readonly [Choice, ...Choice[]]): Choice;
  set(changes: UrlChanges, options?: { replace: boolean }): void;
}

/** A view's choices live in its URL, so that any view can be linked to. */
export function useUrlState(): UrlState {
  const [params] = useSearchParams();
  const navigate = useNavigate();
  return {
    get: (name) => params.get(name) || undefined,
    getAll: (name) => params.getAll(name),
    oneOf: (name, choices) => choices.find((choice) => choice === params.get(name)) ?? choices[0],
    set(changes, options) {
      const next = new URLSearchParams(location.search);
      for (const [name, values] of Object.entries(changes)) {
        next.delete(name);
        for (const value of [values || []].flat()) next.append(name, value);
      }
      void navigate({ search: next.toString() }, { preventScrollReset: true, ...options });
    },
  };
}

/**
 * For a field whose text is kept in the URL. Typing replaces the URL, which lags behind fast fingers, so the URL leads
 * only after Back, Forward or a link.
 */
export function useUrlInput(text: string): { ref: RefObject<HTMLInputElement | null>; defaultValue: string } {
  const ref = useRef<HTMLInputElement>(null);
  const { key } = useLocation();
  // Back may come before the typing was ever rendered. The text is then unchanged, and only the entry's key differs.
  const arrival = useNavigationType() === 'REPLACE' ? undefined : key;
  useEffect(() => {
    if (ref.current && arrival !== undefined) ref.current.value = text;
  }, [text, arrival]);
  return { ref, defaultValue: text };
}

/** A time from the URL as the API takes it, or nothing if it is none. An unescaped `+` arrives as a space. */
export function timeIn(text = ''): string | undefined {
  const time = /^\d{4}-\d\d-\d\dT\d\d:\d\d/.test(text) ? Date.parse(text.replace(' ', '+')) : Number.NaN;
  return Number.isNaN(time) ? undefined : new Date(time).toISOString();
}
