// One loop does everything in order: collect what is due, probe, look into any change, and only then publish. So each
// change shows the tables and the probe results of the same moment, and the engine never judges half a picture.
import type { Collected, NodeEntries, NodeReport, ProbePlan, ReportReply } from '@podpath/snapshot/wire';
import { type Check, runCheck } from '../checks/check.ts';
import { Checks } from '../checks/checks.ts';
import type { Collector } from '../collect/collector.ts';
import { cpuPressure, readCounters } from '../collect/counters.ts';
import { CounterWatch } from '../loss/counter-watch.ts';
import { Quality } from '../loss/quality.ts';
import type { ProbeRequest } from '../probing/message.ts';
import type { Identity } from '../probing/target.ts';
import type { OwnSettings } from '../settings.ts';
import { lateMs, watchLateness } from '../support/lateness.ts';
import { log, messageOf } from '../support/log.ts';
import { Alarm, MINUTE, monotonic, SECOND, sleep } from '../support/time.ts';
import type { Post } from '../uplink/client.ts';
import { type Particulars, type Sender, Uplink } from '../uplink/uplink.ts';
import { Callers } from './callers.ts';
import { dispatch, dispatchTrains } from './dispatch.ts';
import { guardPlan } from './guard.ts';
import { Heard } from './heard.ts';
import { Inquiry } from './inquiry.ts';
import { OutsideAddress } from './outside-address.ts';
import { PassRecord } from './pass-record.ts';
import { PodProbe } from './pod-probe.ts';
import { Prober } from './prober.ts';
import { Results } from './results.ts';
import { SampleBook } from './samples.ts';
import { roundMs } from './schedule.ts';
import { planTargets } from './targets.ts';

/** Caps the rate of probes however often the loop is woken, and lets a run of kernel events finish. */
const MIN_ROUND_GAP_MS = SECOND;
/** Gathers the probes of one sweep into one change. */
const HEARD_DELAY_MS = 100;
/** A probe that was already running reconnects within this, and is not reported gone just because we restarted. */
const PROBE_RECONNECT_MS = 1500;
const OLDER_PROBE = { notCollected: 'the pod probe is of an older release' };
const NO_PROBE = { notCollected: 'the pod probe is not running' };

export class NodeReporter implements Sender {
  identity: Identity | undefined;
  readonly pod: PodProbe;
  readonly #settings: OwnSettings;
  readonly #collector: Collector;
  readonly #signal: AbortSignal;
  readonly #alarm: Alarm;
  readonly #uplink: Uplink<NodeEntries>;
  readonly #passRecord: PassRecord;
  readonly #results: Results;
  readonly #prober: Prober;
  readonly #quality: Quality;
  readonly #checks: Checks;
  readonly #samples: SampleBook;
  readonly #egress: OutsideAddress;
  readonly #loadBalancer: OutsideAddress;
  readonly #heard = new Heard();
  readonly #inquiry = new Inquiry();
  readonly #callers = new Callers();
  #plan: ProbePlan | undefined;
  #targetsMadeFrom: unknown[] = [];
  #published = '';
  #hasPublished = false;
  #heardTimer: NodeJS.Timeout | undefined;
  readonly #startedAt = monotonic();
  #lastNewsAt = -Infinity;
  #isUnhurried = false;
  /** Set on publishing and not on reading, so that a report never passes older rules off as newly read. */
  #rulesReadAt: number | undefined;

  constructor(post: Post, settings: OwnSettings, checks: readonly Check[], collector: Collector, signal: AbortSignal) {
    this.#settings = settings;
    this.#collector = collector;
    this.#signal = signal;
    this.#alarm = new Alarm(signal);
    this.#uplink = new Uplink(post, this, signal);
    this.#passRecord = new PassRecord(settings.runDir, collector.platform.bootId);
    this.#results = new Results(this.#passRecord);
    this.#samples = new SampleBook(settings.node);
    this.#egress = new OutsideAddress(settings.probes.egress?.host);
    this.#loadBalancer = new OutsideAddress(settings.probes.loadBalancer?.host);
    this.pod = new PodProbe({ onChange: () => this.#alarm.ring(), onHeard: (request) => this.hear(request) });
    const senders = { pod: this.pod, egress: this.#egress, loadBalancer: this.#loadBalancer };
    const sender = (): Identity | undefined => (signal.aborted ? undefined : this.identity);
    this.#quality = new Quality(this.#results, {
      async send(trains) {
        const identity = sender();
        return identity ? dispatchTrains(trains, identity, senders) : [];
      },
      lateMs: () => Math.max(lateMs(), this.pod.lateMs),
      counters: new CounterWatch(() => readCounters(collector.links)),
      cpuPressure,
      onChange: () => this.#publishAside(this.#qualityFacts()),
    });
    this.#checks = new Checks(checks, {
      fromPod: (check) => this.pod.check(check),
      fromHost: runCheck,
      onChange: () => this.#publishAside({ checks: this.#checks.toFact() }),
    });
    this.#prober = new Prober(
      this.#results,
      (jobs, earlyAfterMs) => {
        const identity = sender();
        return identity ? dispatch(jobs, identity, senders, earlyAfterMs) : [];
      },
      {
        onSample: (planned, outcome) => {
          this.#samples.add(planned.target, outcome, Date.now());
          this.#quality.meter.sample(planned, outcome, monotonic());
        },
        onSurprise: () => this.#inquiry.begin(),
        lossTowards: (planned) => this.#quality.meter.lossTowards(planned),
      },
    );
  }

  async run(): Promise<void> {
    this.#signal.addEventListener(
      'abort',
      this.#collector.watch(() => this.#alarm.ring()),
    );
    watchLateness();
    const reporting = this.#uplink.run();
    void this.#quality.run(this.#signal);
    void this.#checks.run(this.#signal);
    const probeDueAt = monotonic() + PROBE_RECONNECT_MS;
    while (!this.pod.view && !this.#signal.aborted && monotonic() < probeDueAt)
      await this.#alarm.wait(probeDueAt - monotonic());
    while (!this.#signal.aborted) {
      const startedAt = monotonic();
      await this.#step();
      this.#inquiry.end();
      await sleep(startedAt + MIN_ROUND_GAP_MS - monotonic(), this.#signal);
      await this.#alarm.wait(startedAt + roundMs(this.#results.targets) - monotonic());
    }
    await reporting;
    this.pod.view = undefined;
    this.#retarget();
    await this.#uplink.farewell(this.#probeFacts());
  }

  hear(request: ProbeRequest): void {
    if (request.doubt) this.#quality.meter.hearDoubt(request.from, monotonic());
    if (request.train) return;
    if (request.wake && this.#callers.add(request)) {
      this.#inquiry.begin();
      this.#alarm.ring();
    }
    if (!this.#heard.note(request)) return;
    this.#heardTimer ??= setTimeout(() => {
      this.#heardTimer = undefined;
      this.#published = '';
      this.#uplink.update({ heard: this.#heard.toFact() });
    }, HEARD_DELAY_MS);
  }

  particulars(): Particulars {
    const now = Date.now();
    const rulesAgeSeconds = this.#rulesReadAt && Math.ceil((monotonic() - this.#rulesReadAt) / SECOND);
    return {
      kind: 'node',
      node: this.#settings.node,
      planId: this.#plan?.id,
      gauges: { ...this.#collector.platform.gauges(this.#plan?.peers ?? []), rulesAgeSeconds },
      samples: this.#samples.recent(now),
      rollups: this.#samples.endedHours(now),
    };
  }

  /** Brisk while the plan is still filling up or a failure is fresh, and easing off as it ages. */
  paceMs(): number {
    const age = monotonic() - this.#lastNewsAt;
    // An incident opens 2 s after its finding, if both ends have reported again by then.
    if (age < 3 * SECOND) return 2 * SECOND;
    if (monotonic() - this.#startedAt < 20 * SECOND) return 3 * SECOND;
    // The service's word may be a few seconds old, so it counts only once the news is older.
    if (age > 10 * SECOND && (this.#isUnhurried || !this.#hasFault())) return Infinity;
    if (age < MINUTE) return 3 * SECOND;
    return age < 10 * MINUTE ? 10 * SECOND : Infinity;
  }

  untilReady(): Promise<void> {
    return this.#inquiry.untilOver();
  }

  delivered(report: Pick<NodeReport, 'rollups' | 'sequence'>, { plan, unhurried }: ReportReply): void {
    this.#isUnhurried = unhurried === true;
    this.#samples.acknowledge(report.rollups ?? []);
    if (!plan) return;
    try {
      const guarded = guardPlan(plan, this.#settings.probes.allowedCidrs);
      if (guarded.refused.length > 0)
        log.warn('refused to probe', { addresses: guarded.refused.slice(0, 20).join(' ') });
      this.#plan = guarded.plan;
      this.#quality.surveyor.want(guarded.plan.survey);
    } catch (error) {
      log.warn('ignored a malformed probe plan', { reason: messageOf(error) });
      return;
    }
    this.identity = { node: this.#settings.node, key: plan.key };
    this.pod.identify(this.identity);
    this.#alarm.ring();
  }

  async #step(): Promise<void> {
    this.#egress.refresh();
    this.#loadBalancer.refresh();
    const facts = await this.#collector.collect(this.#hasFault() ? 'sooner' : 'due');
    if (facts.links) await this.pod.look();
    this.#retarget();
    const [probedFrom, reached] = [monotonic(), this.#results.reachedHosts()];
    // A caller has already confirmed a change and is about to report it, so there is no time for a round.
    const changed = this.#callers.areWaiting ? [] : await this.#prober.round();
    const callers = this.#callers.take();
    const hasNews = changed.length > 0 || callers.size > 0;
    if (hasNews) {
      this.#inquiry.begin();
      const [fresh] = await Promise.all([
        this.#collector.collect('all'),
        this.#prober.sweep(changed, callers),
        this.pod.look(),
      ]);
      Object.assign(facts, fresh);
      this.#heard.forgetBefore(probedFrom, this.#results.hostsLostSince(reached));
      this.#lastNewsAt = monotonic();
    }
    if (this.#signal.aborted) return;
    // The probe or a peer may have gone meanwhile, and their results go with them.
    this.#retarget();
    this.#publish(facts);
    if (hasNews) this.#uplink.reportNow();
    this.#passRecord.save();
  }

  #retarget(): void {
    const [plan, pod] = [this.#plan, this.pod.view];
    const hostAddresses = this.#collector.hostAddresses;
    const [egressAddress, loadBalancerAddress] = [this.#egress.address, this.#loadBalancer.address];
    const inputs = [plan, pod, hostAddresses, egressAddress, loadBalancerAddress];
    if (!plan || inputs.every((input, index) => input === this.#targetsMadeFrom[index])) return;
    this.#targetsMadeFrom = inputs;
    const { node, probes: options } = this.#settings;
    this.#results.retarget(
      planTargets({ node, options, plan, pod, hostAddresses, egressAddress, loadBalancerAddress }),
    );
  }

  /** Most rounds change nothing, and those skip the hashing. */
  #publish(collected: Collected<NodeEntries>): void {
    const probeFacts = this.#probeFacts();
    const text = JSON.stringify(probeFacts);
    this.#uplink.update(text === this.#published ? collected : { ...collected, ...probeFacts });
    this.#published = text;
    this.#hasPublished = true;
    this.#rulesReadAt = this.#collector.startedAt(this.#collector.platform.rules);
  }

  #probeFacts(): Collected<NodeEntries> {
    const { view } = this.pod;
    const { hostPort } = this.#settings.probes;
    return {
      ...(view?.facts ?? { podLinks: NO_PROBE, podAddresses: NO_PROBE, podResolver: NO_PROBE }),
      probe: [{ running: view !== undefined, podAddresses: view?.addresses ?? [], podPort: view?.port, hostPort }],
      probes: this.#plan ? this.#results.toFact() : { notCollected: 'no probe plan has arrived yet' },
      heard: this.#heard.toFact(),
      ...this.#qualityFacts(),
      checks: view ? this.#checks.toFact() : [],
    };
  }

  /** Sending `counts` promises that a `fail` is no mere loss, and an older probe's short bursts cannot keep that. */
  #qualityFacts(): Collected<NodeEntries> {
    const isOlder = this.pod.view !== undefined && !this.pod.view.canCount;
    return { ...this.#quality.toFacts(), ...(isOlder && { counts: OLDER_PROBE, survey: OLDER_PROBE }) };
  }

  /** Counts and checks stand alone, so they do not wait for the loop. */
  #publishAside(facts: Collected<NodeEntries>): void {
    if (!this.#hasPublished) return;
    this.#published = '';
    this.#lastNewsAt = monotonic();
    this.#uplink.update(facts);
  }

  #hasFault(): boolean {
    return this.#results.targets.some((planned) => this.#results.isFault(planned));
  }
}
