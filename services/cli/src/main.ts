#!/usr/bin/env node
import { VERSION } from '@podpath/snapshot/wire';
import { Command } from 'commander';
import { registerApi } from './commands/api.ts';
import { registerApply } from './commands/apply.ts';
import { registerAudit } from './commands/audit.ts';
import { registerCapture } from './commands/capture.ts';
import { registerChannels } from './commands/channels.ts';
import { registerCheck } from './commands/check.ts';
import { registerClusters } from './commands/clusters.ts';
import { registerDiagnose } from './commands/diagnose.ts';
import { registerDiff } from './commands/diff.ts';
import { registerExceptions } from './commands/exceptions.ts';
import { registerGate } from './commands/gate.ts';
import { registerIncidents } from './commands/incidents.ts';
import { registerKeys } from './commands/keys.ts';
import { registerLogin } from './commands/login.ts';
import { registerMigrate } from './commands/migrate.ts';
import { registerPush } from './commands/push.ts';
import { registerReach } from './commands/reach.ts';
import { registerReport } from './commands/report.ts';
import { registerReporter } from './commands/reporter.ts';
import { registerServe } from './commands/serve.ts';
import { registerSilences } from './commands/silences.ts';
import { registerStatus } from './commands/status.ts';
import { registerTrace } from './commands/trace.ts';
import { registerUpgrades } from './commands/upgrades.ts';
import { registerWorker } from './commands/worker.ts';

const program = new Command('podpath')
  .description('Names the cause of broken Kubernetes pod networking, the upgrade that did it, and the fix.')
  .version(VERSION)
  .showHelpAfterError('Add --help to see the options and examples.')
  // Exit code 1 is a verdict ("broken", "regressed"), so a mistyped command must never return it.
  .exitOverride((error) => process.exit(error.exitCode === 0 ? 0 : 2));

// Each file in commands/ declares its flags here, and imports its heavy code only when it runs.
const commands: ((program: Command) => void)[] = [
  registerServe,
  registerApi,
  registerWorker,
  registerMigrate,
  registerDiagnose,
  registerCheck,
  registerPush,
  registerReporter,
  registerCapture,
  registerClusters,
  registerStatus,
  registerIncidents,
  registerTrace,
  registerReach,
  registerDiff,
  registerUpgrades,
  registerGate,
  registerChannels,
  registerSilences,
  registerExceptions,
  registerApply,
  registerReport,
  registerKeys,
  registerLogin,
  registerAudit,
];
for (const register of commands) register(program);

try {
  await program.parseAsync();
} catch (error) {
  console.error(`podpath: ${error instanceof Error ? error.message : String(error)}`);
  process.exitCode = 2;
}
