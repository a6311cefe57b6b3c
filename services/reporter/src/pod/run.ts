import { once } from 'node:events';
import { FileChannel } from '../channel/files.ts';
import type { Channel, ChannelEvents, FromProbe, ToProbe } from '../channel/messages.ts';
import { connectToSocket } from '../channel/socket.ts';
import { runCheck } from '../checks/check.ts';
import { runJob } from '../probing/job.ts';
import type { ProbeRequest } from '../probing/message.ts';
import { startResponder } from '../probing/responder.ts';
import type { Identity, Outcome } from '../probing/target.ts';
import { runTrain } from '../probing/train.ts';
import { type Environment, readProbeSettings } from '../settings.ts';
import { lateMs, watchLateness } from '../support/lateness.ts';
import { log } from '../support/log.ts';
import { IS_WINDOWS } from '../support/platform.ts';
import { lookAround } from './view.ts';

/** The pod probe: answers peers, and sends what its node's reporter asks it to. It decides nothing, and holds no token. */
export async function runProbe(env: Environment, signal: AbortSignal): Promise<void> {
  const settings = readProbeSettings(env);
  watchLateness();
  // Kept while the reporter restarts, so that peers still get their answers.
  let identity: Identity | undefined;
  const complaining = new Set<string>();

  async function obey(message: ToProbe): Promise<void> {
    if (message.type === 'identity') identity = message.identity;
    if (message.type === 'look') channel.send({ type: 'view', id: message.id, view: await lookAround(settings) });
    if (message.type === 'check') {
      channel.send({ type: 'checked', id: message.id, outcome: await runCheck(message.check) });
    }
    const self = identity;
    if (!self) return;
    if (message.type === 'run') await run(message, self);
    if (message.type === 'count') {
      const counts = await Promise.all(message.trains.map((train) => runTrain(train, self)));
      channel.send({ type: 'counts', id: message.id, counts });
    }
  }

  async function run({ id, jobs, earlyAfterMs }: Extract<ToProbe, { type: 'run' }>, self: Identity): Promise<void> {
    const known: (Outcome | null)[] = jobs.map(() => null);
    const sendEarly = (): void => channel.send({ type: 'early', id, outcomes: known });
    const timer = earlyAfterMs === undefined ? undefined : setTimeout(sendEarly, earlyAfterMs);
    const outcomes = await Promise.all(
      jobs.map(async (job, index) => {
        known[index] = await runJob(job, self);
        return known[index];
      }),
    );
    clearTimeout(timer);
    channel.send({ type: 'outcomes', id, outcomes, lateMs: lateMs() });
  }

  /** Ordinary probes are no news, except the first after a complaint. */
  function onProbe(request: ProbeRequest): void {
    const wasComplaining = !request.train && complaining.delete(request.from);
    if (request.failing) complaining.add(request.from);
    if (wasComplaining || request.failing || request.wake || request.doubt) channel.send({ type: 'heard', request });
  }

  const events: ChannelEvents<ToProbe> = {
    onOpen: () => log.info("connected to this node's reporter"),
    onMessage: (message) => void obey(message),
    onClose: () => log.warn("lost this node's reporter, and waiting for it"),
  };
  const channel: Channel<FromProbe> = IS_WINDOWS
    ? new FileChannel(settings.runDir, 'probe', events)
    : connectToSocket(settings.runDir, events);
  try {
    const port = settings.podPort;
    const stopResponder = await startResponder({
      port,
      portSetting: 'PODPATH_POD_PORT',
      identity: () => identity,
      onProbe,
    });
    log.info('the pod probe has started', { port, runDir: settings.runDir });
    if (!signal.aborted) await once(signal, 'abort');
    stopResponder();
  } finally {
    channel.stop();
  }
}
