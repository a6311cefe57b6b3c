import type { Change, Incident, Upgrade } from '@podpath/api/types';
import type { ReactNode } from 'react';
import { moment } from '../lib/words.ts';
import { type State, StateIcon, toneOf } from '../ui/badge.tsx';
import { type Period, placeOf } from './period.ts';

export interface History {
  upgrades: Upgrade[];
  incidents: Incident[];
  /** Newest first. */
  changes: Change[];
}

interface Stretch {
  id: string;
  state: State;
  text: string;
  start: string;
  /** Null while it lasts. */
  end: string | null;
}

const BEST_FIRST = ['good', 'plain', 'note', 'warn', 'bad'];

/** Short stretches are widened to be seen, and then overlap. The last is drawn on top, so a rollback cannot hide a regression. */
function worstLast(stretches: Stretch[]): Stretch[] {
  const rank = ({ state }: Stretch): number => BEST_FIRST.indexOf(toneOf(state));
  return stretches.toSorted((one, other) => rank(one) - rank(other) || one.start.localeCompare(other.start));
}

function Lane({ name, stretches, period }: { name: string; stretches: Stretch[]; period: Period }): ReactNode {
  return (
    <>
      <span>{name}</span>
      <div className="lane">
        {worstLast(stretches).map(({ id, state, text, start, end }) => {
          const left = placeOf(Date.parse(start), period);
          const right = placeOf(end ? Date.parse(end) : period.to, period);
          const place = { left: `min(${left}%, 100% - var(--least-width))`, width: `${right - left}%` };
          return (
            <span key={id} className={toneOf(state)} style={place} title={`${text}, from ${moment(start)}`}>
              <StateIcon state={state} />
              {text}
            </span>
          );
        })}
      </div>
    </>
  );
}

function healthStretches(turns: Change[], period: Period): Stretch[] {
  return turns.flatMap(({ at, status = 'unknown' }, index) => {
    const end = turns[index - 1]?.at ?? null;
    return end && Date.parse(end) < period.from ? [] : { id: at, state: status, text: status, start: at, end };
  });
}

interface LanesProps {
  history: History;
  /** The changes of health, newest first, from before the period too. */
  turns: Change[];
  period: Period;
}

/** A picture of what the list of events says in words. */
export function Lanes({ history: { upgrades, incidents, changes }, turns, period }: LanesProps): ReactNode {
  const changedAt = new Set(
    changes.filter(({ status }) => !status).map(({ at }) => placeOf(Date.parse(at), period).toFixed(1)),
  );
  return (
    <div className="lanes" role="img" aria-label="Health, upgrades, incidents and changes over time, as listed below">
      <Lane name="Health" period={period} stretches={healthStretches(turns, period)} />
      <Lane
        name="Upgrades"
        period={period}
        stretches={upgrades.map(({ id, verdict, changes: versions, startedAt, endedAt }) => ({
          id,
          state: verdict,
          text: versions.map(({ component }) => component).join(', '),
          start: startedAt,
          end: endedAt,
        }))}
      />
      <Lane
        name="Incidents"
        period={period}
        stretches={incidents.map(({ id, finding, openedAt, resolvedAt }) => ({
          id,
          state: finding.severity,
          text: finding.rule,
          start: openedAt,
          end: resolvedAt,
        }))}
      />
      <span>Changes</span>
      <div className="lane">
        {[...changedAt].map((place) => (
          <span key={place} className="tick" style={{ left: `${place}%` }} />
        ))}
      </div>
      <div className="axis">
        {period.ticks.map((tick) => (
          <span key={tick} style={{ left: `${placeOf(tick, period)}%` }}>
            {period.label(tick)}
          </span>
        ))}
      </div>
    </div>
  );
}
