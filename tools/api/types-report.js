// Reports what each entry of the package exports, from its declarations in dist/types.
import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Extractor, ExtractorConfig } from '@microsoft/api-extractor';
import { ToolError } from '../setup/commands.js';
import { root } from '../setup/files.js';

function extract(name, declarations) {
  const folder = join(root, 'build/api');
  mkdirSync(folder, { recursive: true });
  const quiet = { default: { logLevel: 'none' } };
  const config = ExtractorConfig.prepare({
    packageJsonFullPath: join(root, 'package.json'),
    configObject: {
      projectFolder: root,
      mainEntryPointFilePath: join(root, declarations),
      newlineKind: 'lf',
      compiler: {
        skipLibCheck: true,
        overrideTsconfig: { extends: './tsconfig.json', include: [], files: [declarations] },
      },
      apiReport: {
        enabled: true,
        reportFileName: name,
        reportFolder: folder,
        reportTempFolder: join(folder, 'new'),
        // A type that an exported one mentions is public API too, even if it cannot be imported by name.
        includeForgottenExports: true,
      },
      messages: { extractorMessageReporting: quiet, tsdocMessageReporting: quiet },
    },
  });
  const { succeeded } = Extractor.invoke(config, {
    localBuild: true,
    messageCallback(message) {
      message.handled = message.category === 'console';
    },
  });
  if (!succeeded) throw new ToolError(`Could not read the API in ${declarations}.`);
  // Its comments only say what has a doc comment, which is no part of the API.
  return readFileSync(join(folder, `${name}.api.md`), 'utf8').replace(/^ *\/\/ (@public|\(undocumented\)).*\n/gm, '');
}

/** `exports` is the field of package.json. Returns a list of [file name, text]. */
export function typeReports(exports) {
  return Object.entries(exports)
    .filter(([, target]) => target.types)
    .map(([entry, { types }]) => {
      const name = `convlet${entry.slice(1).replaceAll('/', '-')}`;
      return [`${name}.api.md`, extract(name, types)];
    });
}
