import type { ReactNode } from 'react';
import { useUrlInput, useUrlState } from '../lib/url-state.ts';

/** Keeps its text in the URL, as `q`. */
export function Search({ label }: { label: string }): ReactNode {
  const state = useUrlState();
  return (
    <input
      {...useUrlInput(state.get('q') ?? '')}
      type="search"
      aria-label={label}
      placeholder={label}
      onChange={(event) => state.set({ q: event.target.value }, { replace: true })}
    />
  );
}
