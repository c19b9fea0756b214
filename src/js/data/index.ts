// The entry 'convlet/data': readers of data sets as people have them.
export { type ImageSurvey, type SurveyedImage, surveyImages, type SurveyOptions } from './image-survey.js';
export { listPhotos } from './photos/list.js';
export type * from './photos/types.js';
export { listParts, readData } from './read.js';
export { streamData } from './stream.js';
export type * from './types.js';
