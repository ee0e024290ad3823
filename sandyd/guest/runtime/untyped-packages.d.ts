// Packages in the image that ship no types. Whatever is imported from them is `any`.
declare module "jstat";
