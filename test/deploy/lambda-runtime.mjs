// Stands in for Lambda's runtime: loads one handler, and runs it for each event that the parent sends.
const [file, name] = process.argv[2].split('#');
const handler = (await import(file))[name];

process.on('message', async ({ event, timeoutMs }) => {
  const end = Date.now() + timeoutMs;
  const context = { getRemainingTimeInMillis: () => end - Date.now() };
  process.send(
    await handler(event, context).then(
      (result) => ({ result }),
      (error) => ({ error: error.message }),
    ),
  );
});
process.on('disconnect', () => process.exit());
process.send({});
