import { mkdirSync } from 'node:fs';
import { listenOnSocket } from '../channel/socket.ts';
import { Collector } from '../collect/collector.ts';
import { linux } from '../collect/linux.ts';
import { startResponder } from '../probing/responder.ts';
import { type Environment, readHostRoot, readNodeName, readNodeSettings } from '../settings.ts';
import { log, messageOf } from '../support/log.ts';
import { firstReport, type LiveReport } from '../uplink/uplink.ts';
import { NodeReporter } from './reporter.ts';

export async function previewNode(env: Environment): Promise<LiveReport> {
  const node = readNodeName(env);
  const platform = linux(readHostRoot(env));
  const facts = await new Collector(platform).collect('all');
  return firstReport(facts, { kind: 'node', node, gauges: platform.gauges([]) });
}

export async function runNode(env: Environment, signal: AbortSignal): Promise<void> {
  const settings = readNodeSettings(env);
  const { node, runDir, probes } = settings;
  const reporter = new NodeReporter(settings, new Collector(linux(settings.hostRoot)), signal);
  const stopResponder = await startResponder({
    port: probes.hostPort,
    portSetting: 'PODPATH_HOST_PORT',
    identity: () => reporter.identity,
    onProbe: (request) => reporter.hear(request),
  });
  try {
    mkdirSync(runDir, { recursive: true });
    reporter.pod.channel = await listenOnSocket(runDir, reporter.pod);
  } catch (error) {
    stopResponder();
    throw new Error(`PODPATH_RUN_DIR must be a folder that can be written (${messageOf(error)})`);
  }
  log.info('the node reporter has started', { node, port: probes.hostPort });
  await reporter.run();
  reporter.pod.channel.stop();
  stopResponder();
}
