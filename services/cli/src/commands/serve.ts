import type { Command } from 'commander';

const EXAMPLES = `
Settings come from the environment; see docs/settings.md.

Examples:
  podpath serve                                   keeps its data in ./.podpath
  podpath serve --demo                            ignores DATABASE_URL and REDIS_URL, and keeps nothing
  HOST=0.0.0.0 PODPATH_PUBLIC_URL=https://podpath.example.com podpath serve
  DATABASE_URL=postgres://… REDIS_URL=redis://… podpath serve`;

function nextStep(url: string): string {
  return `
Next, open that address and sign in with the admin key. Or add a cluster from another terminal:

  export PODPATH_URL=${url} PODPATH_KEY=<the admin key>
  npx podpath clusters add prod

A lost admin key is replaced by \`npx podpath keys recover\`.`;
}

async function serve({ demo }: { demo?: boolean }): Promise<void> {
  if (demo) return (await import('../demo/demo.ts')).runDemo();
  const { localUrl, readSettings } = await import('@podpath/runtime');
  const settings = readSettings(process.env);
  const { runService } = await import('../service/run.ts');
  await runService(settings, { api: true, worker: true }, (services) =>
    console.log(nextStep(localUrl(services.settings))),
  );
}

export function registerServe(program: Command): void {
  program
    .command('serve')
    .description('run the API, the dashboard and the workers in one process')
    .option('--demo', 'start with a small fleet and its incidents, in a store that is thrown away')
    .addHelpText('after', EXAMPLES)
    .action(serve);
}
