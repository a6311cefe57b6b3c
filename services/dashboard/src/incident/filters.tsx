import type { Cluster } from '@podpath/api/types';
import type { ReactNode } from 'react';
import type { Query } from '../api/client.ts';
import { SLOW_REFRESH_MS, useAll } from '../api/queries.ts';
import { timeIn, type UrlState, useUrlInput, useUrlState } from '../lib/url-state.ts';
import { wallClock } from '../lib/words.ts';
import { Select } from '../ui/form.tsx';
import { LabelFilter } from '../ui/label-filter.tsx';

/** The API's question for the filters in the URL. */
export function filtersIn({ get, getAll }: UrlState): Query {
  return {
    cluster: get('cluster'),
    labels: getAll('label').join() || undefined,
    rule: get('rule'),
    severity: get('severity'),
    from: timeIn(get('from')),
    to: timeIn(get('to')),
  };
}

function OneOf({ label, name, values }: { label: string; name: string; values: string[] }): ReactNode {
  const state = useUrlState();
  const chosen = state.get(name) ?? '';
  const offered = [...new Set(['', ...values, chosen])].sort();
  return (
    <Select
      inline
      label={label}
      value={chosen}
      options={offered.map((value) => [value, value || 'Any'])}
      onChange={(event) => state.set({ [name]: event.target.value }, { replace: true })}
    />
  );
}

function Bound({ label, name }: { label: string; name: string }): ReactNode {
  const state = useUrlState();
  const time = timeIn(state.get(name));
  const input = useUrlInput(time ? wallClock(Date.parse(time)).slice(0, 16) : '');
  // While a year is being typed, the field holds the year 2, and then 20.
  const choose = (typed: string): void => {
    if (typed === '' || Date.parse(typed) > 0) state.set({ [name]: timeIn(typed) }, { replace: true });
  };
  return (
    <label className="field inline">
      <span className="muted">{label}</span>
      <input type="datetime-local" {...input} onChange={(event) => choose(event.target.value)} />
    </label>
  );
}

export function Filters(): ReactNode {
  const clusters = useAll<Cluster>('/v1/clusters', {}, SLOW_REFRESH_MS).data ?? [];
  const rules = useAll<{ id: string }>('/v1/rules', {}, SLOW_REFRESH_MS).data ?? [];
  return (
    <div className="toolbar">
      <OneOf label="Cluster" name="cluster" values={clusters.map(({ name }) => name)} />
      <LabelFilter clusters={clusters} />
      <OneOf label="Rule" name="rule" values={rules.map(({ id }) => id)} />
      <OneOf label="Severity" name="severity" values={['critical', 'warning']} />
      <Bound label="From" name="from" />
      <Bound label="To" name="to" />
    </div>
  );
}
