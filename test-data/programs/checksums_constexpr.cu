// CRC-32 of each word of a text, from a table made at compile time, reported through the standard streams.
#include <algorithm>
#include <cstdint>
#include <iomanip>
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

namespace {

template <std::uint32_t Polynomial>
struct CrcTable {
    std::uint32_t entries[256];

    constexpr CrcTable() : entries{} {
        for (std::uint32_t byte = 0; byte < 256; ++byte) {
            std::uint32_t remainder = byte;
            for (int bit = 0; bit < 8; ++bit) remainder = remainder >> 1 ^ (remainder & 1 ? Polynomial : 0);
            entries[byte] = remainder;
        }
    }

    __host__ __device__ constexpr std::uint32_t checksum(const char* begin, const char* end) const {
        auto crc = ~std::uint32_t{0};
        while (begin != end) crc = crc >> 8 ^ entries[(crc ^ static_cast<unsigned char>(*begin++)) & 0xff];
        return ~crc;
    }

    template <std::size_t N>
    constexpr std::uint32_t operator()(const char (&text)[N]) const {
        return checksum(text, text + N - 1);
    }
};

using Crc32 = CrcTable<0xedb88320>;

constexpr Crc32 host_table;
static_assert(host_table("123456789") == 0xcbf43926, "the standard's check value");

__constant__ Crc32 device_table = Crc32();

struct Word {
    int begin, end;
    std::uint32_t checksum = 0;
};

__managed__ unsigned repeats = 0;

// One warp. Each lane takes a word, and the first of the lanes that agree counts the others as repeats.
__global__ void checksum_words(const char* text, Word* words, int count) {
    const unsigned busy = __ballot_sync(~0u, threadIdx.x < count);
    if (threadIdx.x >= count) return;
    Word& word = words[threadIdx.x];
    word.checksum = device_table.checksum(text + word.begin, text + word.end);
    const unsigned same = __match_any_sync(busy, word.checksum);
    if (__ffs(same) - 1 == threadIdx.x) atomicAdd(&repeats, __popc(same) - 1);
}

template <typename T>
T* upload(const T* values, std::size_t count, cudaStream_t stream) {
    T* copy = nullptr;
    cudaMalloc(&copy, count * sizeof(T));
    cudaMemcpyAsync(copy, values, count * sizeof(T), cudaMemcpyHostToDevice, stream);
    return copy;
}

std::ostream& operator<<(std::ostream& out, const Word& word) {
    return out << std::hex << std::setw(8) << std::setfill('0') << word.checksum << std::dec;
}

}  // namespace

int main() {
    std::istringstream input("123456789 the drum and the flute\n and the maracas answer the drum");
    std::string text;
    std::vector<Word> words;
    for (std::string word; input >> word; text += word) words.push_back({int(text.size()), int(text.size() + word.size())});

    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    char* device_text = upload(text.data(), text.size(), stream);
    Word* device_words = upload(words.data(), words.size(), stream);
    checksum_words<<<1, 32, 0, stream>>>(device_text, device_words, words.size());
    cudaMemcpyAsync(words.data(), device_words, words.size() * sizeof(Word), cudaMemcpyDeviceToHost, stream);
    bool ok = cudaStreamSynchronize(stream) == cudaSuccess;
    cudaFree(device_text);
    cudaFree(device_words);
    cudaStreamDestroy(stream);

    std::ostringstream first;
    first << words.front();
    ok = ok && first.str() == "cbf43926" && words[2].checksum == host_table("drum");
    ok = ok && std::all_of(words.begin(), words.end(), [&text](const Word& word) {
        return word.checksum == host_table.checksum(&text[word.begin], &text[word.end]);
    });

    std::sort(words.begin(), words.end(), [](const auto& a, const auto& b) { return a.checksum < b.checksum; });
    const auto distinct = std::unique(words.begin(), words.end(), [](auto& a, auto& b) { return a.checksum == b.checksum; });
    ok = ok && repeats == 5 && words.end() - distinct == 5;
    words.erase(distinct, words.end());
    for (const Word& word : words) std::cout << word << ' ' << text.substr(word.begin, word.end - word.begin) << '\n';
    std::cout << (ok ? "PASS" : "FAIL") << '\n';
    return !ok;
}
