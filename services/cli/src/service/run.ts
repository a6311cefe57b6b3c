import { createApp, createOperationsApp, type Services } from '@podpath/api';
import { type Listener, LoadWatch, listen, type OnRequestEnd } from '@podpath/api/node';
import { connectCarrier, drain, startRunner, type Waker } from '@podpath/queue';
import { addProcessMetrics, localUrl, type Settings, shutdownRequested } from '@podpath/runtime';
import { createHandlers, observeQueue, sendHeartbeat } from '@podpath/workers';
import { type OpenService, openService, setUpFirstOrg } from './open.ts';

const HEARTBEAT_INTERVAL_MS = 60_000;
const FIRST_HEARTBEAT_MS = 1000;

/** The sweep runs every second. */
const SWEEP_MISSED_MS = 10_000;

/** With neither Redis nor workers in this process, the workers' sweep finds the work. */
const LEAVE_TO_SWEEP: Waker = { wake: () => {} };

export interface Roles {
  api: boolean;
  worker: boolean;
}

type Stop = () => unknown;

async function listenOn(
  app: ReturnType<typeof createApp>,
  host: string,
  port: number,
  setting: string,
  onEnd?: OnRequestEnd,
): Promise<Listener> {
  try {
    return await listen(app, host, port, onEnd);
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    const portIsAtFault = code === 'EADDRINUSE' || code === 'EACCES';
    const advice = portIsAtFault ? `${setting} should be a free port` : 'HOST should be an address of this machine';
    throw new Error(`${advice} (${message})`);
  }
}

/** Starts the queue's side of this process, and returns the services that the HTTP side needs. */
async function startQueue(service: OpenService, roles: Roles, stops: Stop[]): Promise<Services> {
  const { redisUrl } = service.settings;
  const observer = observeQueue(service);
  const carrier = redisUrl ? await connectCarrier(redisUrl, observer) : undefined;
  if (carrier) stops.push(() => carrier.close());
  const redisCheck = (): Record<string, boolean> => (carrier ? { redis: carrier.ready } : {});
  if (!roles.worker) return { ...service, waker: carrier ?? LEAVE_TO_SWEEP, checks: redisCheck };

  const handlers = createHandlers(service);
  const runner = startRunner({ handlers, observer, carrier });
  const beat = (): Promise<void> => sendHeartbeat(service, handlers);
  const timers = [setTimeout(beat, FIRST_HEARTBEAT_MS), setInterval(beat, HEARTBEAT_INTERVAL_MS)];
  stops.push(runner.stop, () => timers.map(clearTimeout));
  const isSweeping = (): boolean => service.now() - (runner.sweptAt() ?? 0) < SWEEP_MISSED_MS;
  return { ...service, waker: runner, checks: () => ({ ...redisCheck(), workers: isSweeping() }) };
}

async function startHttp(services: Services, roles: Roles, stops: Stop[]): Promise<void> {
  const { settings } = services;
  if (roles.api) {
    const load = new LoadWatch(services);
    const app = createApp({ ...services, load });
    const listener = await listenOn(app, settings.host, settings.port, 'PORT', (wasServed) => load.count(wasServed));
    // PORT=0 asks for any free port, and links must name the real one.
    settings.port = listener.port;
    stops.push(listener.close, load.start());
    console.log(`podpath is listening on ${localUrl(settings)}`);
  } else if (settings.workerPort === undefined) {
    console.log('podpath worker is running');
  } else {
    const { port, close } = await listenOn(
      createOperationsApp(services),
      settings.host,
      settings.workerPort,
      'PODPATH_WORKER_PORT',
    );
    stops.push(close);
    console.log(`podpath worker is running, with its health checks on ${localUrl({ host: settings.host, port })}`);
  }
}

/** Runs until a signal, and then stops its parts in the reverse of the order in which they started. */
export async function runService(
  settings: Settings,
  roles: Roles,
  onReady?: (services: Services) => unknown,
): Promise<void> {
  const service = await openService(settings);
  const stops: Stop[] = [service.close];
  try {
    const shutdown = shutdownRequested(service.log);
    addProcessMetrics(service.metrics);
    if (service.settings.encryptionKeys.length === 0) {
      service.log.warn('PODPATH_ENCRYPTION_KEYS is not set, so alert channels can be neither created nor used');
    }
    if (roles.api) await setUpFirstOrg(service);
    const services = await startQueue(service, roles, stops);
    await startHttp(services, roles, stops);
    await onReady?.(services);
    await shutdown;
  } finally {
    for (const stop of stops.reverse()) await stop();
  }
}

/** Does what is due, and returns. */
export async function drainService(settings: Settings, seconds: number): Promise<void> {
  const service = await openService(settings);
  try {
    const handlers = createHandlers(service);
    const deadline = service.now() + seconds * 1000;
    const { finished } = await drain({ handlers, observer: observeQueue(service), deadline });
    console.log(finished ? 'Nothing more is due.' : 'Some work is left for the next run.');
    await sendHeartbeat(service, handlers);
  } finally {
    await service.close();
  }
}
