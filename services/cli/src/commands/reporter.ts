import type { ProgramName } from '@podpath/reporter';
import type { Command } from 'commander';

const DESCRIPTIONS: Record<ProgramName, string> = {
  node: "collect this node's network state, probe its peers, and report (runs on the host's network)",
  probe: "answer and send probes from the pod network, for this node's reporter (runs in a pod)",
  cluster: 'watch the Kubernetes API, and report',
};

const EXAMPLES: Record<ProgramName, string> = {
  node: `  PODPATH_URL=https://podpath.example.com PODPATH_TOKEN=… NODE_NAME=worker-1 podpath reporter node
  NODE_NAME=worker-1 podpath reporter node --dry-run`,
  probe: '  PODPATH_RUN_DIR=/run/podpath podpath reporter probe',
  cluster: `  PODPATH_URL=https://podpath.example.com PODPATH_TOKEN=… KUBECONFIG=~/.kube/config podpath reporter cluster
  podpath reporter cluster --dry-run`,
};

export function registerReporter(program: Command): void {
  const reporter = program
    .command('reporter')
    .description('run one of the three in-cluster programs (the Helm chart does this for you)')
    .addHelpText('after', `\nExamples:\n${Object.values(EXAMPLES).join('\n')}`);

  for (const name of Object.keys(DESCRIPTIONS) as ProgramName[]) {
    const command = reporter
      .command(name)
      .description(DESCRIPTIONS[name])
      .addHelpText('after', `\nExamples:\n${EXAMPLES[name]}`)
      .action(async (options: { dryRun?: boolean }) => {
        const { dryRun, runProgram } = await import('@podpath/reporter');
        if (options.dryRun) console.log(await dryRun(name, process.env));
        else await runProgram(name, process.env);
      });
    if (name !== 'probe') command.option('--dry-run', 'print the first report instead of sending it, and exit');
  }
}
