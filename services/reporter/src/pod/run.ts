import { once } from 'node:events';
import { FileChannel } from '../channel/files.ts';
import type { Channel, ChannelEvents, FromProbe, ToProbe } from '../channel/messages.ts';
import { connectToSocket } from '../channel/socket.ts';
import { runJob } from '../probing/job.ts';
import type { ProbeRequest } from '../probing/message.ts';
import { startResponder } from '../probing/responder.ts';
import type { Identity } from '../probing/target.ts';
import { type Environment, readProbeSettings } from '../settings.ts';
import { log } from '../support/log.ts';
import { IS_WINDOWS } from '../support/platform.ts';
import { lookAround } from './view.ts';

/** The pod probe: answers peers, and sends what its node's reporter asks it to. It decides nothing, and holds no token. */
export async function runProbe(env: Environment, signal: AbortSignal): Promise<void> {
  const settings = readProbeSettings(env);
  // Kept while the reporter restarts, so that peers still get their answers.
  let identity: Identity | undefined;
  const complaining = new Set<string>();

  async function obey(message: ToProbe): Promise<void> {
    if (message.type === 'identity') identity = message.identity;
    if (message.type === 'look') channel.send({ type: 'view', id: message.id, view: await lookAround(settings) });
    if (message.type === 'run' && identity) {
      const self = identity;
      const outcomes = await Promise.all(message.jobs.map((job) => runJob(job, self)));
      channel.send({ type: 'outcomes', id: message.id, outcomes });
    }
  }

  /** Ordinary probes are no news, except the first after a complaint. */
  function onProbe(request: ProbeRequest): void {
    const wasComplaining = complaining.delete(request.from);
    if (request.failing) complaining.add(request.from);
    if (wasComplaining || request.failing || request.wake) channel.send({ type: 'heard', request });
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
