// npm run lint [-- PATHS]: formatting, linters, types and dependencies, on the given files and folders or on everything.
import { tsc } from './build/declarations.js';
import { clangTidy } from './lint/clang-tidy.js';
import { clangFormat, prettier } from './lint/formatters.js';
import { selectSources } from './lint/sources.js';
import { main, run, ToolError } from './setup/commands.js';
import { ensureNodeModules } from './setup/node-modules.js';

function eslint(files) {
  if (files.length > 0) run(process.execPath, ['node_modules/eslint/bin/eslint.js', '--max-warnings=0', ...files]);
}

/** Checks a whole project if any of its files is among `files`. */
function typeCheck(project, folder, files) {
  if (files.some((path) => path.startsWith(folder) && /\.tsx?$/.test(path))) tsc(['--project', project]);
}

await main(async () => {
  ensureNodeModules();
  const sources = selectSources(process.argv.slice(2));
  // TypeScript can be imported only now that it is installed.
  const { checkDependencies } = await import('./lint/dependencies.js');
  const checks = {
    dependencies: () => checkDependencies([...sources.cpp, ...sources.scripts]),
    'clang-format': () => clangFormat(sources.cpp, { write: false }),
    prettier: () => prettier(sources.prettier, { write: false }),
    eslint: () => eslint(sources.scripts),
    'types of the package': () => typeCheck('tsconfig.json', 'src/js/', sources.scripts),
    'types of the page': () => typeCheck('web/tsconfig.json', 'web/', sources.scripts),
    'clang-tidy': () => clangTidy(sources.cpp),
  };
  const failed = [];
  for (const [name, check] of Object.entries(checks)) {
    try {
      await check();
    } catch (error) {
      if (!(error instanceof ToolError)) throw error;
      console.error(error.message);
      failed.push(name);
    }
  }
  if (failed.length > 0) throw new ToolError(`Failed: ${failed.join(', ')}. \`npm run format\` mends formatting.`);
  console.log('No findings.');
});
