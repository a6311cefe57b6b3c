import { type ReactNode, useEffect, useRef } from 'react';
import { useNavigationType } from 'react-router';
import { useUrlState } from '../lib/url-state.ts';

/** Keeps its text in the URL, as `q`. */
export function Search({ label }: { label: string }): ReactNode {
  const state = useUrlState();
  const input = useRef<HTMLInputElement>(null);
  const text = state.get('q') ?? '';
  // Typing replaces the URL, which lags behind fast fingers. So the URL leads only after Back, Forward or a link.
  const isTyped = useNavigationType() === 'REPLACE';
  useEffect(() => {
    if (input.current && !isTyped) input.current.value = text;
  }, [text, isTyped]);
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
