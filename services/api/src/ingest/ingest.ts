import { DEFAULT_GRACE } from '@podpath/engine/replies';
import type {
  CaptureReport,
  ChunksReport,
  ClusterReport,
  Manifest,
  NodeReport,
  Report,
  ReportReply,
} from '@podpath/snapshot/wire';
import {
  type Cluster,
  checkBinding,
  checkNodeCount,
  type Haste,
  type OrgContext,
  raiseRevision,
  storeCapture,
  storeLiveReport,
  storeRollups,
  touchLastSeen,
} from '@podpath/store';
import { CHANGE_TURNS, LARGE_CAPTURE_TURNS } from '../http/limits.ts';
import { Problem } from '../http/problem.ts';
import { Turns } from '../http/turns.ts';
import type { Services } from '../services.ts';
import { ChunkRequests } from './chunk-requests.ts';
import { checkChunks } from './chunks.ts';
import { toCapture, toHours, toLiveReport } from './convert.ts';
import { hasteOf } from './haste.ts';
import { readManifests } from './manifests.ts';
import { Planner, quietReply, secondsToOwnTurn } from './replies.ts';
import { LossAlarm } from './sampled-loss.ts';
import { StorageMeter } from './storage-meter.ts';

/** Takes in reports. Everything that a report brings is committed before it is answered. */
export class Ingest {
  readonly #services: Services;
  readonly #planner: Planner;
  readonly #lossAlarm: LossAlarm;
  readonly #turns = new Turns(CHANGE_TURNS);
  readonly #largeCaptures = new Turns(LARGE_CAPTURE_TURNS);
  readonly #meter: StorageMeter;
  readonly #requests = new ChunkRequests();

  constructor(services: Services) {
    this.#services = services;
    this.#planner = new Planner(services.now);
    this.#meter = new StorageMeter(services);
    this.#lossAlarm = new LossAlarm(services.now);
  }

  get #isOverloaded(): boolean {
    return this.#services.load?.isOverloaded ?? false;
  }

  async receive(ctx: OrgContext, cluster: Cluster, report: Report, remoteAddress?: string): Promise<ReportReply> {
    let news: Haste | undefined;
    if (report.kind === 'chunks') await this.#chunks(ctx, cluster, report);
    else if (report.kind === 'capture') news = await this.#capture(ctx, cluster, report);
    else news = await this.#live(ctx, cluster, report, remoteAddress);

    if (news && !news.mayWaitMs) this.#services.waker.wake('evaluate', cluster.id, { isUrgent: news.isAlarm ?? false });
    this.#services.metrics.reports.inc({ kind: report.kind, outcome: news ? 'changed' : 'quiet' });
    const source = `${cluster.id} ${report.kind === 'node' ? report.node : ''}`;
    const isOverloaded = this.#isOverloaded;
    const quiet = quietReply(cluster, isOverloaded ? secondsToOwnTurn(source, ctx.now()) : undefined);
    return report.kind === 'node' ? this.#planner.replyTo(ctx, cluster, report, quiet, isOverloaded) : quiet;
  }

  /**
   * Under overload it is usually the service that lost a node's reports. Recording the end of each such silence would
   * take a whole transaction, and so lose more of them. The engine looks again by itself when the silence would be a finding.
   */
  #forgivenSilenceMs({ grace }: Cluster): number {
    const { silentSeconds = DEFAULT_GRACE.silentSeconds } = grace;
    return this.#isOverloaded ? silentSeconds * 1000 : 0;
  }

  #chunks(ctx: OrgContext, cluster: Cluster, { chunks = [] }: ChunksReport | CaptureReport): Promise<void> {
    return this.#turns.take(cluster.id, async () => {
      const keepChunks = await checkChunks(ctx, cluster, chunks, [], this.#requests, this.#meter);
      await keepChunks();
    });
  }

  async #capture(ctx: OrgContext, cluster: Cluster, report: CaptureReport): Promise<Haste> {
    checkNodeCount(report.nodes.length, this.#services.settings.maxNodes);
    if (!report.nodes.some(({ manifest }) => manifest)) return this.#storeCapture(ctx, cluster, report, new Map());
    await this.#chunks(ctx, cluster, report);
    return this.#largeCaptures.take('', async () =>
      this.#storeCapture(ctx, cluster, { ...report, chunks: [] }, await readManifests(ctx, cluster, report)),
    );
  }

  #storeCapture(
    ctx: OrgContext,
    cluster: Cluster,
    report: CaptureReport,
    sentAhead: Map<string, Manifest>,
  ): Promise<Haste> {
    const capture = toCapture(report, sentAhead, ctx.now());
    const manifests = [...capture.sources.values()].map(({ manifest }) => manifest);
    return this.#turns.take(cluster.id, async () => {
      const keepChunks = await checkChunks(ctx, cluster, report.chunks ?? [], manifests, this.#requests, this.#meter);
      await checkBinding(ctx, cluster, report.clusterUid);
      await keepChunks();
      await storeCapture(ctx, cluster, capture);
      return {};
    });
  }

  /** Undefined if the report calls for no evaluation. */
  async #live(
    ctx: OrgContext,
    cluster: Cluster,
    report: NodeReport | ClusterReport,
    remoteAddress?: string,
  ): Promise<Haste | undefined> {
    const live = toLiveReport(report, ctx.now(), remoteAddress);
    const { chunks = [], clusterUid = cluster.uid ?? undefined } = report;
    const looksQuiet = live.changes.length === 0 && chunks.length === 0 && (clusterUid ?? null) === cluster.uid;
    const isQuiet = looksQuiet && (await touchLastSeen(ctx, cluster, live, this.#forgivenSilenceMs(cluster)));
    const store = (): Promise<Haste | undefined> =>
      this.#turns.take(cluster.id, async () => {
        const manifests = live.changes.map(({ facts }) => facts);
        const keepChunks = await checkChunks(ctx, cluster, chunks, manifests, this.#requests, this.#meter);
        await checkBinding(ctx, cluster, clusterUid);
        await keepChunks();
        const haste = await hasteOf(report, cluster, {
          load: this.#services.load,
          source: live.source,
          settledRoster: () => this.#planner.settledRoster(ctx, cluster),
        });
        const isNews = await storeLiveReport(ctx, cluster, { ...live, haste }, this.#services.settings.maxNodes);
        return isNews ? haste : undefined;
      });
    const storeAgain = async (error: unknown): Promise<Haste | undefined> => {
      const missing =
        error instanceof Problem && error.code === 'chunks-missing' && (error.details.missing as string[]);
      if (missing && (await this.#requests.waitForOthers(cluster.id, live.source, missing))) return store();
      throw error;
    };
    const news = isQuiet ? undefined : await store().catch(storeAgain);
    if (report.kind === 'node' && report.rollups?.length) {
      await storeRollups(ctx, cluster, report.processId, toHours(report, ctx.now()));
    }
    if ((news && !news.mayWaitMs) || !this.#lossAlarm.rings(cluster.id, live.gauges)) return news;
    const alarm = { isAlarm: true };
    await raiseRevision(ctx, cluster.id, alarm);
    return alarm;
  }
}
