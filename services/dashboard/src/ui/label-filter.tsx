import { X } from 'lucide-react';
import { type KeyboardEvent, type ReactNode, useRef, useState } from 'react';
import { type Labels, labelTerms } from '../lib/labels.ts';
import { useUrlState } from '../lib/url-state.ts';
import { Select } from './form.tsx';

/** These open the list, or choose from it. */
const CHOOSING_KEYS = ['Enter', ' ', 'F4'];

/** Keeps the chosen labels in the URL, as `label`. It offers those of the clusters that have all the chosen ones. */
export function LabelFilter({ clusters }: { clusters: { labels: Labels }[] }): ReactNode {
  const state = useUrlState();
  const chosen = state.getAll('label');
  const known = clusters
    .map(({ labels }) => labelTerms(labels))
    .filter((own) => chosen.every((term) => own.includes(term)));
  const offered = [...new Set(known.flat())].filter((term) => !chosen.includes(term)).sort();

  // A closed list reports a change at each arrow key or letter. That only shows a label, and Enter then adds it.
  const isBrowsing = useRef(false);
  const [shown, show] = useState('');

  function add(term: string): void {
    show('');
    if (term) state.set({ label: [...chosen, term] });
  }

  function onKeyDown(event: KeyboardEvent): void {
    isBrowsing.current = !event.altKey && !CHOOSING_KEYS.includes(event.key);
    if (event.key !== 'Enter' || !shown) return;
    event.preventDefault();
    add(shown);
  }

  function stopBrowsing(): void {
    isBrowsing.current = false;
  }

  return (
    <>
      <Select
        inline
        label="Label"
        value={shown}
        options={[['', 'Choose…'], ...offered.map((term) => [term, term] as const)]}
        onKeyDown={onKeyDown}
        onKeyUp={stopBrowsing}
        onBlur={stopBrowsing}
        onChange={({ target }) => (isBrowsing.current ? show : add)(target.value)}
      />
      {shown && (
        <button type="button" onClick={() => add(shown)}>
          Add
        </button>
      )}
      {chosen.map((term) => (
        <button
          type="button"
          key={term}
          aria-label={`Remove ${term}`}
          onClick={() => state.set({ label: chosen.filter((other) => other !== term) })}
        >
          {term} <X />
        </button>
      ))}
    </>
  );
}
