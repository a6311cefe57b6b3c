import {
  BellOff,
  CircleCheck,
  CircleDashed,
  CircleHelp,
  Clock,
  Info,
  type LucideIcon,
  OctagonX,
  ShieldCheck,
  TriangleAlert,
  UserCheck,
} from 'lucide-react';
import type { ReactNode } from 'react';

type Look = [tone: 'bad' | 'warn' | 'good' | 'note' | 'plain', icon: LucideIcon];

const BAD: Look = ['bad', OctagonX];
const WARN: Look = ['warn', TriangleAlert];
const GOOD: Look = ['good', CircleCheck];
const WAITING: Look = ['note', Clock];
const IDLE: Look = ['plain', CircleDashed];

/** Every state that the API names. Each has a shape as well as a colour. */
const LOOKS = {
  broken: BAD,
  critical: BAD,
  regressed: BAD,
  failed: BAD,
  failing: BAD,
  'at-fault': BAD,
  denied: BAD,
  degraded: WARN,
  warning: WARN,
  lossy: WARN,
  slow: WARN,
  stale: WARN,
  held: WARN,
  healthy: GOOD,
  clean: GOOD,
  resolved: GOOD,
  delivered: GOOD,
  passing: GOOD,
  reporting: GOOD,
  enabled: GOOD,
  allowed: GOOD,
  pending: WAITING,
  scheduled: WAITING,
  'in-progress': WAITING,
  waiting: IDLE,
  skipped: IDLE,
  ended: IDLE,
  disabled: IDLE,
  info: ['note', Info],
  acknowledged: ['note', UserCheck],
  accepted: ['note', ShieldCheck],
  silenced: ['note', BellOff],
  active: ['note', BellOff],
  unknown: ['plain', CircleHelp],
} satisfies Record<string, Look>;

export type State = keyof typeof LOOKS;

export function toneOf(state: State): Look[0] {
  return LOOKS[state][0];
}

export function StateIcon({ state }: { state: State }): ReactNode {
  const [tone, Icon] = LOOKS[state];
  return <Icon className={`state-icon ${tone}`} role="img" aria-label={state} />;
}

export function Badge({ state }: { state: State }): ReactNode {
  const [tone, Icon] = LOOKS[state];
  return (
    <span className={`badge ${tone}`}>
      <Icon />
      {state.replace('-', ' ')}
    </span>
  );
}
