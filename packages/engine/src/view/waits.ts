// Every length of time that the engine waits for something. The manual's "Grace periods" describes the first group.

const SECOND = 1000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;

/** The waits that a cluster may set for itself. */
export interface Grace {
  /** How long a finding with failing probes must hold before it opens or changes an incident. */
  confirmSeconds: number;
  /** For a node whose pod probes have not passed since it joined or booted, and for a finding that no probe shows. */
  joiningSeconds: number;
  /** For a node or a probe that has gone silent, and for a node that is being removed. */
  silentSeconds: number;
}

export const DEFAULT_GRACE: Grace = { confirmSeconds: 2, joiningSeconds: 120, silentSeconds: 300 };

/** The waits that follow from a cluster's settings, in milliseconds. */
export interface GraceWaits {
  confirm: number;
  joining: number;
  silent: number;
  /** After the last node has come or gone, services take a few probe rounds to stop sending traffic to it. */
  churnEcho: number;
  /** For a fault that no probe shows and that waiting will not mend. An installer that is replacing a file is done by then. */
  needsRepair: number;
  /**
   * While a fault is being mended, nodes report the new tables and the old failures for a few rounds, which looks like
   * another fault. People already know of those paths, so a second opinion on them is confirmed for this long.
   */
  secondOpinion: number;
  /** A failing path whose finding keeps changing its rule or its nodes opens an incident after this long anyway. */
  wavering: number;
  /** One slow reboot and the start-up after it. However often a node restarts, nothing waits longer. */
  longest: number;
}

export function graceWaits({ confirmSeconds, joiningSeconds, silentSeconds }: Grace): GraceWaits {
  const [confirm, joining, silent] = [confirmSeconds * SECOND, joiningSeconds * SECOND, silentSeconds * SECOND];
  return {
    confirm,
    joining,
    silent,
    churnEcho: joining / 8,
    needsRepair: joining / 8,
    secondOpinion: confirm * 6,
    wavering: confirm * 10,
    longest: silent + joining,
  };
}

/** The waits that are the same for every cluster, in milliseconds. */
export const WAITS = {
  // Reports

  /** Before a reporter's facts are too old to judge. A quiet one speaks every 25 s, or about every 70 s under overload. */
  stale: 100 * SECOND,
  /** After an outage of the service, a reporter may wait 15 s for a request to time out, and 30 s more to try again. */
  returnAfterOutage: 45 * SECOND,
  /** For a peer to report a tunnel frame that has reached it. */
  hearing: SECOND,
  /** A report that comes sooner than this after a change may hold probe results from before the change. */
  probeRoundTrip: 8 * SECOND,

  // Rules

  /** Before a pod that has no address counts as stuck. A sandbox takes seconds, so this leaves room for a slow node. */
  stuckPod: 2 * MINUTE,
  /** For kube-proxy to write a change: its 30 s resync and a retry, and longer for each Service. */
  proxySync: 45 * SECOND,
  proxySyncPerService: 20,
  /** If every node's rules differ alike, the cluster reporter's watch may be what is behind. It gives up after 5 min. */
  unwitnessedDrift: 6 * MINUTE,
  /** Assumed of a reporter that does not say when it read the rules: once a minute, or more rarely where they are many. */
  rulesRead: 65 * SECOND,
  rulesReadPerService: 120,
  /** Before worse loss or latency counts as a regression. */
  lastingRegression: 3 * HOUR,

  // Looking again, for an unchanged report starts no evaluation

  quickestPoll: SECOND / 2,
  slowestPoll: 15 * SECOND,
  /** A new failure is looked at again this soon while it awaits its confirmation, and seldom afterwards. */
  confirmingPoll: 5 * SECOND,
  /** For a new failure at a node that an open incident already blames. */
  unhurriedPoll: 10 * SECOND,
  /** For the first probe results of a node that has rebooted or changed its versions. */
  quickestEpochPoll: 2 * SECOND,
  /** When those polls stop. From then on, the evaluations that look for silence come often enough. */
  epochPolling: 10 * MINUTE,
  /** When the polls for something that a rule is timing stop. */
  sightingPolling: 20 * MINUTE,

  // Upgrades

  /** An upgraded node that is still unprobed after this long is not about to be: it may have no reporter. */
  firstProbes: HOUR,
  /** A kubelet posts its new version a few seconds after it has started. */
  versionLag: 10 * SECOND,
  /** How long after a change, or a reboot, a fault still counts as following it. */
  faultAfterChange: 30 * MINUTE,
  /** Two components that reach a node within this time of each other reach it together. */
  changesTogether: 30 * MINUTE,
  /** A new node replaces an old one that leaves within this time of its joining. */
  replacement: 6 * HOUR,
  /** A node that comes back under its name within this time is the same node. After it, it is a new one. */
  returningNode: 7 * 24 * HOUR,
  /** An upgrade whose version no node has run for this long is over, and a later move to that version is another. */
  abandonedUpgrade: 24 * HOUR,
  /** For how long after an incident has resolved new evidence may still change its blame. */
  revisableBlame: 24 * HOUR,
} as const;
