import { type ReactNode, useEffect, useRef } from 'react';
import { useUrlState } from '../lib/url-state.ts';

/** Keeps its text in the URL, as `q`. */
export function Search({ label }: { label: string }): ReactNode {
  const state = useUrlState();
  const input = useRef<HTMLInputElement>(null);
  const text = state.get('q') ?? '';
  // The URL lags behind fast typing, so it leads only while nobody types.
  useEffect(() => {
    if (input.current && input.current !== document.activeElement) input.current.value = text;
  }, [text]);
  return (
    <input
      ref={input}
      type="search"
      aria-label={label}
      placeholder={label}
      defaultValue={text}
      onChange={(event) => state.set({ q: event.target.value }, { replace: true })}
    />
  );
}
