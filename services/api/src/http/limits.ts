import type { TurnLimits } from './turns.ts';

const MIB = 1024 * 1024;

/** What one request body may hold. Parsed JSON can take 30 times its size in memory, hence the count of values. */
export interface BodyLimits {
  sentBytes: number;
  inflatedBytes: number;
  values: number;
}

export const BODY_LIMITS: BodyLimits = { sentBytes: MIB / 4, inflatedBytes: MIB / 4, values: 50_000 };
export const FLEET_LIMITS: BodyLimits = { sentBytes: 4 * MIB, inflatedBytes: 4 * MIB, values: 250_000 };
export const REPORT_LIMITS: BodyLimits = { sentBytes: 8 * MIB, inflatedBytes: 16 * MIB, values: 250_000 };

/** A capture is stored in one transaction, which holds all of its nodes' lists of hashes. */
export const MAX_MANIFEST_BYTES = 48_000_000;

/** One node's facts in one reply. A node with 5,000 services has about 8 MB. */
export const MAX_NODE_BYTES = 64_000_000;

export const MAX_NESTING = 32;
export const MAX_FIELDS = 20_000;
export const DEFAULT_PAGE_SIZE = 100;
export const MAX_PAGE_SIZE = 1000;

/** A credential may use this many seconds' worth of its rate at once. */
export const BURST_SECONDS = 5;

/** Requests a second from one address, to the routes that call an organisation's OpenID provider. */
export const SIGN_IN_RATE = 20;

/** How long a process trusts what it looked up, and so how long a revoked credential may go on working. */
export const LOOKUP_TTL_MS = 3000;

/** Fewer at once than the database pool has connections, and as many waiting as are stored in a few seconds. */
export const CHANGE_TURNS: TurnLimits = { atOnce: 3, waiting: 500, what: 'changes waiting for each cluster' };

/** Of all organisations together, since each can take a third of the heap. */
export const LARGE_CAPTURE_TURNS: TurnLimits = { atOnce: 1, waiting: 10, what: 'large captures waiting' };

/** Questions that read many facts take turns, so that one organisation's use one share of the processor and the heap. */
export const TIMELINE_TURNS: TurnLimits = { atOnce: 2, waiting: 100, what: 'timelines waiting for each organisation' };
export const DIFF_TURNS: TurnLimits = { atOnce: 1, waiting: 20, what: 'diffs waiting for each organisation' };
export const PAST_TURNS: TurnLimits = { atOnce: 1, waiting: 20, what: 'past moments waiting for each organisation' };
export const TRACE_TURNS: TurnLimits = { atOnce: 1, waiting: 20, what: 'traces waiting for each organisation' };
