// Every kind of texture and surface access. Each coordinate is a constant of its own, so their order shows in the PTX.
template <class T> __device__ void fetch(T* out, cudaTextureObject_t t, bool* resident) {
    float2 dx{5, 6}, dy{7, 8};
    float4 wide_dx{5, 6, 7, 0}, wide_dy{8, 9, 10, 0};
    *out++ = tex1Dfetch<T>(t, 1);
    *out++ = tex1D<T>(t, 1);
    *out++ = tex2D<T>(t, 1, 2);
    *out++ = tex2D<T>(t, 1, 2, resident++);
    *out++ = tex3D<T>(t, 1, 2, 3);
    *out++ = tex1DLayered<T>(t, 1, 9);
    *out++ = tex2DLayered<T>(t, 1, 2, 9);
    *out++ = texCubemap<T>(t, 1, 2, 3);
    *out++ = texCubemapLayered<T>(t, 1, 2, 3, 9);
    *out++ = tex1DLod<T>(t, 1, 4);
    *out++ = tex2DLayeredLod<T>(t, 1, 2, 9, 4, resident++);
    *out++ = tex3DLod<T>(t, 1, 2, 3, 4);
    *out++ = texCubemapLayeredLod<T>(t, 1, 2, 3, 9, 4);
    *out++ = tex1DGrad<T>(t, 1, 5, 6);
    *out++ = tex1DLayeredGrad<T>(t, 1, 9, 5, 6);
    *out++ = tex2DGrad<T>(t, 1, 2, dx, dy);
    *out++ = tex2DLayeredGrad<T>(t, 1, 2, 9, dx, dy, resident++);
    *out++ = tex3DGrad<T>(t, 1, 2, 3, wide_dx, wide_dy);
    *out++ = texCubemapGrad<T>(t, 1, 2, 3, wide_dx, wide_dy);
    *out++ = texCubemapLayeredGrad<T>(t, 1, 2, 3, 9, wide_dx, wide_dy);
}

__global__ void textures(float4* a, uchar2* b, short* c, int4* d, cudaTextureObject_t t, bool* resident) {
    fetch(a, t, resident);
    *b = tex2D<uchar2>(t, 1, 2);
    *c = tex2D<short>(t, 1, 2);
    d[0] = tex2Dgather<int4>(t, 1, 2, 2);
    d[1] = tex2Dgather<int4>(t, 1, 2, resident + 3, 3);
}

__global__ void surfaces(cudaSurfaceObject_t s) {
    surf1Dwrite(surf1Dread<char>(s, 1), s, 2, cudaBoundaryModeClamp);
    surf2Dwrite(surf2Dread<float4>(s, 1, 2, cudaBoundaryModeZero), s, 3, 4);
    surf3Dwrite(surf3Dread<ushort2>(s, 1, 2, 3), s, 4, 5, 6);
    surf1DLayeredwrite(surf1DLayeredread<long long>(s, 1, 9), s, 2, 8);
    surf2DLayeredwrite(surf2DLayeredread<uchar4>(s, 1, 2, 9), s, 3, 4, 8);
    surfCubemapwrite(surfCubemapread<float>(s, 1, 2, 5), s, 3, 4, 0);
    surfCubemapLayeredwrite(surfCubemapLayeredread<int2>(s, 1, 2, 11), s, 3, 4, 10);
}
