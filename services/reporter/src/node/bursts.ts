// How many tries it takes to believe a change. A burst ends at its first answer, so only a dead path gets them all.
import type { ProbeKind } from '@podpath/snapshot/wire';
import type { Job } from '../probing/target.ts';
import { SECOND } from '../support/time.ts';

export interface PathState {
  kind: ProbeKind;
  /** Undefined until it has been tried. */
  passes: boolean | undefined;
  /** `pod` to the same peer has failed its own full burst. */
  podFails: boolean;
}

type Size = Pick<Job, 'attempts' | 'brief'>;

/** 70% loss takes them all once in two billion bursts. */
const TRIES_TO_FAIL = 60;
/** Where more loss than that has been measured, a burst grows until chance takes all of it this rarely. */
const CHANCE_OF_FALSE_FAILURE = 1e-8;
const MOST_TRIES = 240;
/** Three answers to these end a failure. At 70% loss they come 998 times in 1,000. */
const TRIES_TO_RECOVER = 30;
const FEW_TRIES = 5;
const LEAST_LOSS_TO_WAIT_FOR = 0.1;
const CHANCE_OF_LONGER_SILENCE = 1e-4;
const LONGEST_SILENCE_MS = 30 * SECOND;
const TUNNEL_FRAMES = { inRound: 6, inBurst: 30 };

/** These take the way that `pod` takes, so they need not prove again that it is dead. */
const BESIDE_POD: readonly ProbeKind[] = ['pod', 'pod-udp', 'pod-large', 'pod-icmp', 'host-pod'];

/** Nothing answers a tunnel frame, so several go each time, lest loss pass for a blocked port. */
export function singleOf(kind: ProbeKind): Size {
  return { attempts: kind === 'tunnel' ? TUNNEL_FRAMES.inRound : 1 };
}

export function burstOf({ kind, passes, podFails }: PathState, measuredLoss: number): Size {
  if (kind === 'tunnel') return { attempts: TUNNEL_FRAMES.inBurst, brief: true };
  if (podFails && BESIDE_POD.includes(kind)) return { attempts: FEW_TRIES, brief: true };
  if (passes === false) return { attempts: TRIES_TO_RECOVER, brief: true };
  // A full-size datagram may cross the underlay as two fragments, and needs both.
  const loss = kind === 'pod-large' ? 1 - (1 - measuredLoss) ** 2 : measuredLoss;
  const needed = Math.ceil(Math.log(CHANCE_OF_FALSE_FAILURE) / Math.log(Math.min(loss, 0.99)));
  return { attempts: Math.min(Math.max(needed, TRIES_TO_FAIL), MOST_TRIES) };
}

/**
 * How long a lossy path must stay silent to count as failing. Its loss takes ARP requests too, which are repeated only
 * each second, and until one is answered nothing gets through however many tries are sent.
 */
export function silenceToFailMs(measuredLoss: number): number {
  if (measuredLoss < LEAST_LOSS_TO_WAIT_FOR) return 0;
  return Math.min(
    (SECOND * Math.log(CHANCE_OF_LONGER_SILENCE)) / Math.log(Math.min(measuredLoss, 0.99)),
    LONGEST_SILENCE_MS,
  );
}
